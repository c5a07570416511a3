#pragma once

// Random draws, in float64 if that is asked for and otherwise in float32. Each call draws anew.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Uniform on [0, 1).
Tensor uniformDraws(const Shape& shape, DType dtype = DType::Float32);
/// Of mean 0 and variance 1.
Tensor normalDraws(const Shape& shape, DType dtype = DType::Float32);

}  // namespace jit2onnx
