#pragma once

// Complex values never reach ONNX. A complex Tensor is either a constant, or the output of a draft
// node that only holds its two real parts. No emitted node reads one, so that node is never live.

#include <functional>
#include <string_view>

#include "symbolic/ir/tensor.h"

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

/// Whether this ONNX node only moves the elements of complex inputs, as a write through a view
/// does.
bool movesComplex(std::string_view type, const Tensors& inputs);
/// The outputs of such a node. `emit` emits it for the inputs' real parts, then for the imaginary.
Tensors onEachPart(const Tensors& inputs, const std::function<Tensors(Tensors)>& emit);

}  // namespace jit2onnx
