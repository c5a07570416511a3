#pragma once

// Arithmetic on complex tensors, given by their parts. Operands broadcast and have one dtype.

#include "symbolic/emit/complex.h"

namespace jit2onnx {

Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);
Complex conjugate(const Complex& z);
Tensor magnitude(const Complex& z);
Tensor phase(const Complex& z);
Complex polar(Tensor magnitude, Tensor phase);
/// The two parts along a new last axis, as `torch.view_as_real` gives them.
Tensor interleaved(const Complex& z);
Complex deinterleaved(Tensor pairs);

/// Applies a function that is linear over the reals, such as a slice, to both parts.
template <typename Function>
Complex eachPart(const Complex& z, Function function) {
  return {function(z.re), function(z.im)};
}

Complex complexPower(Complex base, double exponent);
Complex complexReciprocal(const Complex& z);
Complex complexExp(const Complex& z);
Complex complexLog(const Complex& z);
Complex complexSqrt(const Complex& z);
Complex complexSin(const Complex& z);
Complex complexCos(const Complex& z);
/// `z / abs(z)`, and 0 for 0.
Complex complexSign(const Complex& z);

}  // namespace jit2onnx
