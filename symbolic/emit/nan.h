#pragma once

#include <functional>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Whether the user has promised that no NaN reaches an operator that compares or orders.
bool assumesNoNaN();
/// Whether such an operator must allow for NaN in `x`.
bool mayHoldNaN(Tensor x);

/// What `plain` gives if `x` holds no NaN, and otherwise what `exact` gives, which is right for any
/// `x`. One sum tells which, at a fraction of the cost of `exact`.
Tensors plainUnlessNaN(Tensor x, const std::function<Tensors()>& plain,
                       const std::function<Tensors()>& exact);

}  // namespace jit2onnx
