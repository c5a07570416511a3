#pragma once

// Pieces of neural networks that several operators are made of. Weights and biases may be empty.

#include "symbolic/emit/scalar.h"

namespace jit2onnx {

/// `torch.matmul`.
Tensor matmul(Tensor a, Tensor b);
/// `x @ weight.T + bias`.
Tensor linear(Tensor x, Tensor weight, Tensor bias);
/// `x * weight + bias`, in the dtype of `x`.
Tensor affine(Tensor x, Tensor weight, Tensor bias);
/// Zero mean and unit variance over `axes`. Half types are computed in float32.
Tensor standardize(Tensor x, const Ints& axes, const Scalar& epsilon);
/// Normalizes over the last `count` axes.
Tensor layerNorm(Tensor x, int64_t count, Tensor weight, Tensor bias, const Scalar& epsilon);
/// The exact form, with erf.
Tensor gelu(Tensor x);

}  // namespace jit2onnx
