#pragma once

// Arithmetic on complex tensors, given by their parts. Operands broadcast and have one dtype.

#include "symbolic/core/complex.h"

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

/// The complex form of the pointwise operator of that name, such as "aten::exp", or null.
const Symbolic* findComplexPointwise(const std::string& name);

}  // namespace jit2onnx
