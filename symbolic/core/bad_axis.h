#pragma once

#include "symbolic/core/refusal.h"

namespace jit2onnx {

/// An axis that the tensor does not have. It is a refusal rather than ModelRaises, so that a faulty
/// rule can never make the walk drop a branch.
class BadAxis : public Refusal {
 public:
  using Refusal::Refusal;
};

}  // namespace jit2onnx
