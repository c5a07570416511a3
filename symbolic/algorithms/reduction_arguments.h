#pragma once

// Arguments that reductions and cumulative operators have in common.

#include "symbolic/rule.h"

namespace jit2onnx {

inline bool keepsAxes(Call& call) { return call.has("keepdim") && call.flag("keepdim"); }

/// The dtype in which PyTorch adds or multiplies up elements of `dtype`.
inline DType totalType(DType dtype) { return isFloating(dtype) ? dtype : DType::Int64; }

/// `self` in the dtype of the total: the one asked for, or else that of `out`, or else the usual.
inline Tensor accumulated(Call& call) {
  const Tensor x = call.tensor("self");
  return cast(x, call.dtypeOr(call.has("out") ? call.tensor("out").dtype() : totalType(x.dtype())));
}

/// With no `dim`, a tensor of unknown rank can still be reduced.
inline Tensor flatUnlessRanked(Call& call, Tensor x) {
  return x.hasRank() || call.has("dim") || keepsAxes(call) ? x : flatten(x);
}

}  // namespace jit2onnx
