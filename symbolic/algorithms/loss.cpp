#include "symbolic/algorithms/loss.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

Tensor roundedAs(Tensor x, DType dtype) {
  return isHalf(dtype) ? cast(cast(x, dtype), x.dtype()) : x;
}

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
