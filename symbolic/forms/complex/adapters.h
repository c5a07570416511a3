#pragma once

#include "symbolic/emit/complex.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx::complex {

/// The rule deals with complex tensors itself, or only passes them on, casts them or asks about
/// their type.
FormAdapter asItIs();
/// The rule gives each part of the result from that part of its first argument, and of the one
/// named here.
FormAdapter linear(const char* alsoIn = nullptr);
/// The same, once those have been brought to their common dtype. A `condition` is not among them.
FormAdapter joining(const std::vector<std::string_view>& alsoIn = {});
/// A product of the first two arguments, or of a list of two.
FormAdapter bilinear();
/// The conjugate of what the rule, a transpose, gives.
FormAdapter adjoint();
/// The rule serves, given the magnitudes.
FormAdapter ofMagnitudes();
/// The result is real, whatever its dtype.
FormAdapter filling();

/// These take the rule's place with a function of `self`, or of `self` and `other`.
FormAdapter unary(Complex (*function)(const Complex&));
FormAdapter unary(Tensor (*function)(const Complex&));
FormAdapter binary(Complex (*function)(const Complex&, const Complex&));
FormAdapter binary(Tensor (*function)(const Complex&, const Complex&));
/// `self` to a real `exponent`.
FormAdapter power();

}  // namespace jit2onnx::complex
