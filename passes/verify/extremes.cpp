#include "passes/verify/extremes.h"

#include <torch/csrc/jit/ir/ir.h>

#include "passes/samples/size_plan.h"
#include "passes/verify/replay.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;

/// An axis grows by this factor, which keeps what divides it, until it is long enough.
constexpr int64_t kGrowth = 4;
constexpr int64_t kLongEnough = 600;
/// In computed elements. The first is about that of one image through a ResNet-50, and an axis
/// grows once even past it, up to the second.
constexpr double kBudget = 5e7;
constexpr double kMostCost = 4e8;
constexpr double kCostOfNode = 1e3;
/// ONNX Runtime copies a sequence for each item that a loop adds to it.
constexpr double kCostBesideSequence = 2e4;
constexpr double kCostOfCall = 2e5;
/// So few values may all have the sign that hides a fault.
constexpr int64_t kFewValues = 16;

struct TooCostly : std::exception {};

/// Numbers and masks steer a model, and are no data.
bool isScalable(const InputSpec& spec) {
  return spec.kind == InputSpec::Kind::Tensor && c10::isFloatingType(spec.dtype) &&
         !isNamedMask(spec);
}

Sample scaled(const Parameters& parameters, Sample sample, double factor) {
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    at::Tensor& values = sample.inputs[i].values;
    if (isScalable(parameters.specs()[i])) values = values.mul(factor);
  }
  sample.scale = std::abs(factor);
  return sample;
}

}  // namespace

Extremes::Extremes(const Subject& subject, const ModelFacts& facts, Oracle& oracle,
                   const Sizes& start)
    : subject_(subject),
      facts_(facts),
      oracle_(oracle),
      scratch_(workingCopy(oracle.module())),
      usual_(oracle.draw(start)),
      ofUsual_(survey(usual_, std::numeric_limits<double>::infinity())) {}

std::optional<Extremes::Survey> Extremes::survey(const Sample& sample, double limit) const try {
  Survey survey;
  const auto charge = [&](double cost) {
    survey.cost += cost;
    if (survey.cost > limit) throw TooCostly();
  };
  const auto look = [&](const jit::Node& node, const at::Tensor& x) {
    if (!x.defined() || x.is_nested() || x.layout() != at::kStrided || node.kind().is_prim() ||
        x.is_view()) {
      return;
    }
    charge(static_cast<double>(x.numel()));
    if (x.is_floating_point() && !x.isfinite().all().item<bool>()) survey.overflows.insert(&node);
  };
  const double ofNode = facts_.nodes.contains("SequenceInsert") ? kCostBesideSequence : kCostOfNode;
  const Replay::Hooks hooks = {[&](const jit::Node&, jit::Stack&) { charge(ofNode); }, look};
  for (const Leaves& call : subject_.parameters.denseCalls(sample)) {
    charge(kCostOfCall);
    const bool keepsState = subject_.exported.stateAsInputs;
    const Replay replay(subject_.program, keepsState ? workingCopy(scratch_) : scratch_,
                        subject_.parameters.arguments(call), Replay::Record::Nothing, hooks);
    if (replay.raisedAt() != nullptr) return std::nullopt;
  }
  return survey;
} catch (const TooCostly&) {
  return std::nullopt;
}

/// Where a result overflows, runtimes differ by the precision of their intermediates.
bool Extremes::isTame(const std::optional<Survey>& survey) const {
  return survey && std::ranges::includes(ofUsual_->overflows, survey->overflows);
}

std::vector<double> Extremes::factors() const {
  // PyTorch's quantized kernels overflow outside the range that they were calibrated on.
  if (facts_.isQuantized()) return {};
  // Values may set how much work one operator does, as durations and boxes do.
  const bool valuesCost = !facts_.dataDependentShapes.empty() || facts_.nodes.contains("RoiAlign");
  const bool isCoarse =
      facts_.dtypes.contains(DType::Float16) || facts_.dtypes.contains(DType::BFloat16);
  if (valuesCost || isCoarse) return {10};
  return {1000, 100, 10};
}

std::vector<Sample> Extremes::withLargeValues() {
  const Parameters& parameters = subject_.parameters;
  int64_t count = 0;
  for (size_t i = 0; i < usual_.inputs.size(); ++i)
    count += isScalable(parameters.specs()[i]) ? usual_.inputs[i].values.numel() : 0;
  std::vector<Sample> samples;
  for (const int sign : {1, -1}) {
    if (!ofUsual_ || count == 0 || (sign < 0 && count > kFewValues)) break;
    for (const double factor : factors()) {
      Sample sample = scaled(parameters, usual_, sign * factor);
      if (!isTame(survey(sample, kBudget + ofUsual_->cost))) continue;
      samples.push_back(std::move(sample));
      break;
    }
  }
  return samples;
}

std::optional<Sample> Extremes::withLong(const std::vector<std::string>& axes) {
  if (!ofUsual_) return std::nullopt;
  std::optional<Sample> longest;
  Sizes sizes = usual_.sizes;
  double cost = ofUsual_->cost;
  double growthOfCost = kGrowth;
  while (!longest || sizes.at(axes[0]) < kLongEnough) {
    for (const std::string& axis : axes) sizes[axis] = std::max<int64_t>(sizes[axis], 1) * kGrowth;
    sizes = withSums(subject_.parameters, sizes);
    const double limit = longest ? kBudget : kMostCost;
    if (cost * growthOfCost > limit || !isAffordable(subject_.parameters, sizes)) break;
    Sample sample = oracle_.draw(sizes);
    const std::optional<Survey> found = survey(sample, limit);
    if (!isTame(found)) break;
    growthOfCost = std::max<double>(found->cost / cost, kGrowth);
    cost = found->cost;
    longest = std::move(sample);
  }
  return longest;
}

}  // namespace jit2onnx::checking
