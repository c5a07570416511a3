#pragma once

// What the walk needs of the jagged layer.

#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// Whether an operator on tensors has a jagged tensor or length among its arguments.
bool involvesJagged(const Call& call);
/// `applyRule`, for arguments of either kind. It refuses jagged ones unless the rule has an adapter
/// for them.
Value applyRuleOrLift(const Rule& rule, Call& call);

/// These serve dense tensors too.
Tensor reshapeToFormOf(Tensor x, Tensor like);
Tensor castKeepingForm(Tensor x, DType dtype);
/// The `writeBack` of a rule that permutes the axes of a jagged tensor.
Tensor permuteBack(const Rule& rule, Call call, Tensor updated);

}  // namespace jit2onnx
