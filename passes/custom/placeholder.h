#pragma once

#include <ATen/core/Tensor.h>

#include "passes/custom/questions.h"
#include "passes/program/handles.h"

namespace jit2onnx {

/// A LibTorch tensor with no data that stands for `reference`, a TensorRef.
at::Tensor makePlaceholder(Value reference, std::shared_ptr<Questions> questions);
/// The TensorRef that `tensor` stands for, or null if it is a real tensor.
const Value* referenceOf(const at::Tensor& tensor);

}  // namespace jit2onnx
