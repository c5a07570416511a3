#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// The types of the tensors that an operator gives for `arguments`, by its Meta kernel: for each
/// result a list, with one type for a tensor and none for None. Refuses if they cannot be told.
///
/// The kernel runs at small and large values of each free size. A result's size is known if it was
/// always the same number, or always that of one input axis.
std::vector<std::vector<TensorType>> metaTypes(const c10::OperatorHandle& op,
                                               const Values& arguments);

}  // namespace jit2onnx
