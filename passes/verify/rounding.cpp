#include "passes/verify/rounding.h"

#include <torch/csrc/jit/ir/ir.h>

#include <random>

#include "passes/verify/replay.h"

namespace jit2onnx::checking {
namespace {

/// About the share of one layer's values that an int32 bias moves across a tie.
constexpr double kShareOfSteps = 1e-3;
/// Moves about that share of the floats across a tie, when they are next quantized.
constexpr float kFloatError = 1e-4F;
/// One disturbed run is only a sample of the noise.
constexpr double kMargin = 2;

/// Changes a quantizing operator's result in place, as another kernel's rounding might.
void disturb(const at::Tensor& x, std::mt19937& random) {
  if (!x.defined() || x.is_nested() || !x.is_non_overlapping_and_dense()) return;
  if (x.scalar_type() == at::kFloat) {
    std::uniform_real_distribution<float> error(-kFloatError, kFloatError);
    for (float& value : std::span(x.data_ptr<float>(), x.numel())) value *= 1 + error(random);
  } else if ((x.scalar_type() == at::kQUInt8 || x.scalar_type() == at::kQInt8) &&
             x.qscheme() == at::kPerTensorAffine) {
    std::bernoulli_distribution isNearTie(kShareOfSteps);
    // What a ReLU clamped is near no tie.
    const auto zero = static_cast<uint8_t>(x.q_zero_point());
    for (uint8_t& value : std::span(static_cast<uint8_t*>(x.data_ptr()), x.numel())) {
      if (isNearTie(random) && value != zero) value ^= 1U;
    }
  }
}

bool quantizes(const torch::jit::Node& node) {
  const std::string_view name = node.kind().toQualString();
  return name.find("quantize") != std::string_view::npos &&
         name.find("pack") == std::string_view::npos;
}

Leaves disturbedResults(const Subject& subject, const Expectation& expectation) {
  std::seed_seq seed = {1};
  std::mt19937 random(seed);
  const auto after = [&](const torch::jit::Node& node, const at::Tensor& result) {
    if (quantizes(node)) disturb(result, random);
  };
  const std::optional<Expectation> disturbed = replayed(subject, expectation, {nullptr, after});
  return disturbed ? disturbed->results.at(0) : Leaves();
}

at::Tensor realValues(const at::Tensor& x) { return x.is_quantized() ? x.dequantize() : x; }

}  // namespace

void allowForRounding(const Subject& subject, const Expectation& expectation,
                      std::vector<Comparison>& comparisons) {
  if (subject.parameters.isJagged()) return;
  const Leaves& results = expectation.results.at(0);
  const Leaves disturbed = disturbedResults(subject, expectation);
  if (disturbed.size() != results.size()) return;
  for (Comparison& comparison : comparisons) {
    if (comparison.difference.empty() || comparison.leaf >= results.size()) continue;
    const at::Tensor wanted = realValues(results[comparison.leaf]);
    const at::Tensor moved = realValues(disturbed[comparison.leaf]);
    if (!wanted.is_floating_point() || wanted.numel() == 0 || wanted.sizes() != moved.sizes())
      continue;
    const auto noise = moved.sub(wanted).abs().max().item<double>();
    if (!std::isfinite(noise) || comparison.largestError > kMargin * noise) continue;
    comparison.difference.clear();
    comparison.roundingNoise = noise;
    // A wrong file might pass so loose a test too, so it does not count.
    if (2 * kMargin * noise > wanted.max().sub(wanted.min()).item<double>())
      comparison.largestError.reset();
  }
}

}  // namespace jit2onnx::checking
