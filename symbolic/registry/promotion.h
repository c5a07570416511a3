#pragma once

#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// The dtype that PyTorch computes in, given these tensors, numbers and lists of them.
DType commonType(const Values& operands);
/// A tensor or a number, as a tensor of `dtype`.
Tensor asTensor(const Value& operand, DType dtype);

/// Carries out the rule's promotion tag, then runs its symbolic. A call on complex or quantized
/// tensors goes to the rule's adapter instead.
Value applyRule(const Rule& rule, Call& call);

}  // namespace jit2onnx
