#pragma once

// Discrete Fourier transforms of length `n` along one axis, not normalized. The input is first cut,
// or padded with zeros, to fit that length.

#include "symbolic/algorithms/complex_math.h"

namespace jit2onnx {

/// The sign of the exponent: negative for Forward.
enum class Direction : uint8_t { Forward, Inverse };

Complex transform(const Complex& z, int64_t axis, Size n, Direction direction);
/// The first `n / 2 + 1` values of the transform of a real signal. The rest mirror them.
Complex transformOfReal(Tensor x, int64_t axis, Size n, Direction direction);
/// The real transform of a conjugate-symmetric signal, given its first `n / 2 + 1` values.
Tensor transformToReal(const Complex& half, int64_t axis, Size n, Direction direction);

}  // namespace jit2onnx
