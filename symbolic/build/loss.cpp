#include "symbolic/build/loss.h"

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/reduce.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {

LossReduction lossReduction(Call& call) {
  const int64_t code = call.integer("reduction");
  require(code >= 0 && code < 3, "there is no reduction number ", code);
  return static_cast<LossReduction>(code);
}

Tensor reduceLoss(Call& call, Tensor losses, Tensor total) {
  const LossReduction reduction = lossReduction(call);
  if (reduction == LossReduction::None) return losses;
  if (reduction == LossReduction::Sum) return sum(losses, allAxes(losses));
  return total ? sum(losses, allAxes(losses)) / total : mean(losses, allAxes(losses));
}

}  // namespace jit2onnx
