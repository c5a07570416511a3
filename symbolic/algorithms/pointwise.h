#pragma once

// What the families of pointwise operators share.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// `dtype` if it is floating or complex, and otherwise PyTorch's default, float32.
DType floatingType(DType dtype);
/// `y`, which a ReLU-like operator made from `x`, with the NaNs of `x` if the user asked for that.
/// ONNX leaves them open, and runtimes turn them into numbers when they fuse the operator.
Tensor keepingNaN(Tensor x, Tensor y);
/// `torch.clamp`. The bounds have the dtype of `x`, and either may be empty.
Tensor clamped(Tensor x, Tensor low, Tensor high);

}  // namespace jit2onnx
