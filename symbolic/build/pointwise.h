#pragma once

// What the families of pointwise operators share. `names` lists an operator's aliases, without the
// "aten::" and with spaces between them.

#include <functional>
#include <string_view>

#include "symbolic/core/registry.h"

namespace jit2onnx {

using UnaryFunction = std::function<Tensor(Tensor)>;
using BinaryFunction = std::function<Tensor(Tensor, Tensor)>;

/// "aten::a" and "aten::b", for "a b".
std::vector<std::string> atenNames(std::string_view names);

/// The `promoted` arguments arrive as tensors of their common dtype.
void addPointwise(Registry& rules, std::string_view names, const Symbolic& symbolic,
                  const std::vector<std::string>& promoted = {});

/// Functions of the leading arguments whose result is floating, even for integers. They get, and
/// must give, float32 or float64: half types are rounded once at the end, as in PyTorch.
void addFloatingUnary(Registry& rules, std::string_view names, const UnaryFunction& function);
void addFloatingBinary(Registry& rules, std::string_view names, const BinaryFunction& function);

/// `dtype` if it is floating or complex, and otherwise PyTorch's default, float32.
DType floatingType(DType dtype);
/// `x` in the dtype in which PyTorch does arithmetic on it.
Tensor inMathType(Tensor x);
/// `y`, which a ReLU-like operator made from `x`, with the NaNs of `x` if the user asked for that.
/// ONNX Runtime may turn them into numbers, as when it fuses the operator into a convolution.
Tensor keepingNaN(Tensor x, Tensor y);
/// `torch.clamp`. The bounds have the dtype of `x`, and either may be empty.
Tensor clamped(Tensor x, Tensor low, Tensor high);

/// Applies `step` to a state of tensors of one shape for as long as `unfinished` holds anywhere.
/// `step` gets the number of the trip, and must leave the finished elements as they are.
Tensors repeatWhileAny(const Tensors& state,
                       const std::function<Tensor(Size trip, const Tensors&)>& unfinished,
                       const std::function<Tensors(Size trip, const Tensors&)>& step);

}  // namespace jit2onnx
