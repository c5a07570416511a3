#pragma once

// Complex values never reach ONNX. A complex Tensor is either a constant, or the output of a draft
// node that only holds its two real parts. No emitted node reads one, so that node is never live.

#include "symbolic/core/registry.h"

namespace jit2onnx {

/// Two float32 or float64 tensors of one shape.
struct Complex {
  Tensor re;
  Tensor im;
};

/// A real tensor has the imaginary part zero.
Complex partsOf(Tensor z);
/// The parts broadcast against each other.
Tensor complexTensor(const Complex& parts);
/// Whether the imaginary part is zero by construction.
bool isProvablyReal(const Complex& z);

/// float32 for complex64, float64 for complex128, and any other dtype as it is.
DType partType(DType dtype);
/// `cast`, where either dtype is complex.
Tensor castComplex(Tensor x, DType dtype);

/// Whether this ONNX operator only moves elements, as those of a write through a view do.
bool onlyMovesElements(std::string_view type);
/// Whether it is one of those, with complex inputs.
bool movesComplex(std::string_view type, const Tensors& inputs);
/// The outputs of such a node. `emit` emits it for the inputs' real parts, then for the imaginary.
Tensors onEachPart(const Tensors& inputs, const std::function<Tensors(Tensors)>& emit);

/// Marks a symbolic that deals with complex arguments itself.
struct TakesComplex {
  Symbolic symbolic;
  Value operator()(Call& call) const { return symbolic(call); }
};

/// Whether an argument is a complex tensor or a list with one, or the `dtype` is complex.
bool involvesComplex(const Call& call);
/// Stands in for the symbolic of `rule` in such a call, or refuses.
Value applyToComplex(const Rule& rule, Call& call);

}  // namespace jit2onnx
