#pragma once

// The divisor that layer norm and RMS norm share.

#include "symbolic/emit/scalar.h"

namespace jit2onnx {

/// `sqrt(mean(x * x) + epsilon)` over `axes`, which are kept.
Tensor rootMeanSquare(Tensor x, const Ints& axes, const Scalar& epsilon);

}  // namespace jit2onnx
