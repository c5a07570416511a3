#pragma once

// Bitwise operators on integers and bools, at every opset. ONNX has its own from opset 18.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

Tensor bitwiseAnd(Tensor a, Tensor b);
Tensor bitwiseOr(Tensor a, Tensor b);
Tensor bitwiseXor(Tensor a, Tensor b);
Tensor bitwiseNot(Tensor x);

/// As on PyTorch's tensors, a shift that is negative or too long moves every bit out.
Tensor shiftLeft(Tensor x, Tensor count);
Tensor shiftRight(Tensor x, Tensor count);

/// Refuses a dtype whose values int64 does not hold.
Tensor asInt64(Tensor x);

}  // namespace jit2onnx
