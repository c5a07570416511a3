#include "passes/samples/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <torch/csrc/jit/api/module.h>

namespace jit2onnx::checking {
namespace {

/// The example, cut or repeated along each axis.
at::Tensor resized(at::Tensor example, const std::vector<int64_t>& shape) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    example = example.index_select(axis, at::arange(shape[axis]).remainder(example.size(axis)));
  return example;
}

/// The quantiles of sorted values. Inputs that only kept to the example's range would be wider
/// than it, and overflow a quantized model's calibration.
at::Tensor between(const at::Tensor& sorted, const at::Tensor& shares) {
  const at::Tensor places = shares.mul(sorted.numel() - 1);
  const at::Tensor below = sorted.take(places.floor().to(at::kLong));
  return below.lerp(sorted.take(places.ceil().to(at::kLong)), places.frac());
}

}  // namespace

InputGenerator::InputGenerator(const Parameters& parameters, const Sample& hints)
    : parameters_(parameters), random_(at::detail::createCPUGenerator(1)) {
  for (const InputSpec& spec : parameters.specs())
    ladders_.push_back(ladderOf(spec, hints.inputs[ladders_.size()].values));
}

std::vector<InputGenerator::Filling> InputGenerator::ladderOf(const InputSpec& spec,
                                                              const at::Tensor& example) {
  using enum Filling::Kind;
  // Beyond this, a double does not hold every integer.
  constexpr double kLargest = 1e15;
  const at::Tensor known =
      example.defined() && example.numel() > 0 ? example.to(at::kDouble) : at::Tensor();
  const bool usable = known.defined() && known.abs().max().item<double>() < kLargest;
  const double low = usable ? known.min().item<double>() : 0;
  const double high = usable ? known.max().item<double>() : 0;

  std::vector<Filling> ladder;
  const auto add = [&](std::initializer_list<Filling> more) { ladder.insert(ladder.end(), more); };
  if (isNamedMask(spec) && low >= 0 && high <= 1) add({{Mask}});
  if (spec.dtype == at::kBool) {
    if (ladder.empty()) add({{spec.shape.empty() ? Alternating : Integers, 0, 1}});
    add({{Integers, 1, 1}, {Integers, 0, 0}});
  } else if (c10::isFloatingType(spec.dtype)) {
    add({low < high ? Filling{Alike, 0, 0, std::get<0>(known.flatten().sort())} : Filling{Normal},
         {Uniform, 0.05, 0.95}});
  } else if (usable) {
    add({{Integers, low, high}});
  } else if (spec.kind == InputSpec::Kind::Number) {
    add({{Alternating, 2, 4}});
  } else if (ladder.empty()) {
    add({{Integers, 0, 99}, {Integers, 0, 7}});
  }
  const size_t rank = spec.shape.size() - (jaggedAxisOf(spec) > 0 ? 1 : 0);
  if (usable && example.sizes().size() == rank) add({{Repeated, 0, 0, example}});
  if (c10::isIntegralType(spec.dtype, /*includeBool=*/false))
    add({{Integers, 0, 1}, {Integers, 1, 2}, {Integers, 1, 1}, {Integers, 0, 0}});
  return ladder;
}

size_t InputGenerator::rungCount() const {
  size_t count = 1;
  for (const std::vector<Filling>& ladder : ladders_) count = std::max(count, ladder.size());
  return count;
}

at::Tensor InputGenerator::fill(const Filling& filling, const std::vector<int64_t>& shape) {
  const auto low = static_cast<int64_t>(filling.low);
  const auto high = static_cast<int64_t>(filling.high);
  switch (filling.kind) {
    case Filling::Kind::Normal:
      return at::randn(shape, random_, at::kDouble);
    case Filling::Kind::Uniform:
      return at::rand(shape, random_, at::kDouble).mul(filling.high - filling.low).add(filling.low);
    case Filling::Kind::Alike:
      return between(filling.example, at::rand(shape, random_, at::kDouble));
    case Filling::Kind::Integers:
      return at::randint(low, high + 1, shape, random_, at::kLong);
    case Filling::Kind::Alternating:
      return at::full(shape, low + (uses_[&filling]++ % (high - low + 1)), at::kLong);
    case Filling::Kind::Repeated:
      return resized(filling.example, shape);
    case Filling::Kind::Mask:
      break;
  }
  // Each row has ones and then zeros, so something is left whichever of the two means "ignore".
  std::vector<int64_t> rows = shape;
  rows.back() = 1;
  const int64_t length = std::max<int64_t>(shape.back(), 2);
  return at::arange(shape.back()).lt(at::randint(1, length, rows, random_, at::kLong));
}

at::Tensor InputGenerator::offsets(int64_t batch, int64_t longest, bool withEmpty) {
  const at::Tensor lengths =
      at::randint(std::min<int64_t>(longest, 1), longest + 1, {batch + 1}, random_, at::kLong);
  lengths[0].fill_(0);
  lengths[batch].fill_(batch > 0 ? longest : 0);
  if (withEmpty && batch > 2) lengths[2].fill_(0);
  return lengths.cumsum(0);
}

Sample InputGenerator::draw(const Sizes& sizes, const Rungs& rungs) {
  const bool withEmpty = std::ranges::count(rungs, 0) > 0;
  Sample sample = {{}, sizes};
  std::map<std::string, at::Tensor> structures;
  for (const InputSpec& spec : parameters_.specs()) {
    const size_t index = sample.inputs.size();
    Sample::Input& input = sample.inputs.emplace_back();
    std::vector<int64_t> shape;
    for (const Axis& axis : spec.shape) {
      const auto* name = std::get_if<std::string>(&axis);
      shape.push_back(name == nullptr ? std::get<int64_t>(axis) : sizes.at(*name));
    }
    if (const size_t jagged = jaggedAxisOf(spec)) {
      at::Tensor& shared = structures[std::get<std::string>(spec.shape[jagged])];
      if (!shared.defined()) shared = offsets(shape[0], shape[jagged], withEmpty);
      input.offsets = shared;
      shape[jagged] = shared[-1].item<int64_t>();
      shape.erase(shape.begin());
    }
    const std::vector<Filling>& ladder = ladders_[index];
    input.values = fill(ladder[std::min(rungs[index], ladder.size() - 1)], shape).to(spec.dtype);
  }
  return sample;
}

}  // namespace jit2onnx::checking
