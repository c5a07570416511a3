#pragma once

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Whether the user has promised that no NaN reaches an operator that compares or orders.
bool assumesNoNaN();
/// Whether such an operator must allow for NaN in `x`.
bool mayHoldNaN(Tensor x);

}  // namespace jit2onnx
