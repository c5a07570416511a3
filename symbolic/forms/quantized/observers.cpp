#include "symbolic/forms/quantized/observers.h"

#include <ATen/Context.h>
#include <ATen/ops/fused_moving_avg_obs_fake_quant.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

std::pair<Tensor, Tensor> scalesAndZeroPointsFor(const Observation& seen) {
  at::Tensor lowest = knownValue(seen.lowest).flatten().clone();
  at::Tensor highest = knownValue(seen.highest).flatten().clone();
  require(lowest.numel() > 0 && lowest.le(highest).all().item<bool>(),
          "its observer has seen no data; calibrate or train the model first");
  at::Tensor scales = at::ones(lowest.sizes(), at::kFloat);
  at::Tensor zeroPoints = at::zeros(lowest.sizes(), at::kInt);
  try {
    at::fused_moving_avg_obs_fake_quant(at::zeros({lowest.numel(), 1}, at::kFloat),
                                        /*observer_on=*/at::zeros({1}, at::kLong),
                                        /*fake_quant_on=*/at::ones({1}, at::kLong), lowest, highest,
                                        scales, zeroPoints, /*averaging_const=*/0,
                                        seen.lowestInteger, seen.highestInteger, /*ch_axis=*/0,
                                        /*per_row_fake_quant=*/true, seen.symmetric);
  } catch (const c10::Error& error) {
    refuse("PyTorch cannot compute its scale: ", messageOf(error));
  }
  return {constant(scales), constant(zeroPoints)};
}

bool engineReducesRange() { return at::globalContext().qEngine() != at::QEngine::QNNPACK; }

}  // namespace jit2onnx
