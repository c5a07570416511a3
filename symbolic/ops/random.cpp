// Random operators. They draw from PyTorch's distributions, with the runtime's own generator.

#include "symbolic/algorithms/random.h"

#include "symbolic/algorithms/ordering.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// Draws a tensor of that shape. The caller casts it to the dtype.
using Distribution = Tensor (*)(Call&, const Shape&, DType);

/// The shape and dtype are those of `self`, unless the call gives its own.
Symbolic sampling(Distribution distribution, DType usual = DType::Float32) {
  return [=](Call& call) {
    const Tensor like = call.optionalTensor("self");
    const DType dtype = call.dtypeOr(like ? like.dtype() : usual);
    return cast(distribution(call, like ? like.shape() : call.sizes("size"), dtype), dtype);
  };
}

Tensor unitUniform(Call& /*call*/, const Shape& shape, DType dtype) {
  const Tensor draws = uniformDraws(shape, dtype);
  if (!isHalf(dtype)) return draws;
  // Rounding to the nearest half could give 1.
  const int levels = dtype == DType::Float16 ? 2048 : 256;
  return floor(draws * levels) / levels;
}

Tensor uniform(Call& call, const Shape& shape, DType dtype) {
  const Tensor draws = unitUniform(call, shape, dtype);
  const Tensor low = call.scalar("from").tensor(draws.dtype());
  return low + (draws * (call.scalar("to") - low));
}

Tensor unitNormal(Call& /*call*/, const Shape& shape, DType dtype) {
  return normalDraws(shape, dtype);
}

Tensor normal(Call& call, const Shape& shape, DType dtype) {
  const Tensor draws = normalDraws(shape, dtype);
  return (draws * asTensor(call.value("std"), draws.dtype())) +
         asTensor(call.value("mean"), draws.dtype());
}

/// `torch.normal`, whose mean and deviation may each be a tensor.
Value normalAround(Call& call) {
  if (call.has("size")) return sampling(normal)(call);
  const auto* center = call.value("mean").as<Tensor>();
  const auto* spread = call.value("std").as<Tensor>();
  const Tensor first = center != nullptr ? *center : call.tensor("std");
  const Shape shape = spread != nullptr ? broadcast(first.shape(), spread->shape()) : first.shape();
  return cast(normal(call, shape, first.dtype()), first.dtype());
}

Tensor unitExponential(const Shape& shape, DType dtype) {
  return -log(1 - uniformDraws(shape, dtype));
}

Tensor exponential(Call& call, const Shape& shape, DType dtype) {
  return unitExponential(shape, dtype) / call.scalar("lambd");
}

Tensor logNormal(Call& call, const Shape& shape, DType dtype) {
  return exp(normal(call, shape, dtype));
}

Tensor cauchy(Call& call, const Shape& shape, DType dtype) {
  const Tensor angle = (uniformDraws(shape, dtype) - 0.5) * std::numbers::pi;
  const Tensor tangent = op("Sin", {angle}) / op("Sin", {(std::numbers::pi / 2) - angle});
  return (tangent * call.scalar("sigma")) + call.scalar("median");
}

Tensor geometric(Call& call, const Shape& shape, DType /*dtype*/) {
  const Tensor rate = -log(1 - call.scalar("p").tensor(DType::Float64));
  return floor(unitExponential(shape, DType::Float64) / rate) + 1;
}

Tensor bernoulli(Call& call, const Shape& shape, DType dtype) {
  const Tensor draws = uniformDraws(shape, dtype);
  return draws < asTensor(call.value(call.has("p") ? "p" : "self"), draws.dtype());
}

Tensor integersBetween(Size low, Size high, const Shape& shape) {
  const Tensor span = toTensor(high - low);
  const Tensor scaled = uniformDraws(shape, DType::Float64) * cast(span, DType::Float64);
  return cast(scaled, DType::Int64) + low;
}

Tensor randint(Call& call, const Shape& shape, DType /*dtype*/) {
  return integersBetween(call.has("low") ? call.size("low") : 0, call.size("high"), shape);
}

Tensor randomInRange(Call& call, const Shape& shape, DType /*dtype*/) {
  require(call.has("to"), "an upper bound is needed");
  return integersBetween(call.has("from") ? call.size("from") : 0, call.size("to"), shape);
}

/// The positions of the `count` largest keys on the last axis.
Tensor positionsOfLargest(Tensor keys, Size count) {
  if (!count.known()) needOpset(10, "a number of draws that is known only at run time");
  return topKOfNumbers(keys, -1, count, true).indices;
}

Tensor randperm(Call& call) {
  const Size count = max(call.size("n"), 0);
  // In float32, keys would tie in a long permutation, and ties keep their order.
  const Tensor keys = uniformDraws({count}, DType::Float64);
  return cast(positionsOfLargest(keys, count), call.dtypeOr(DType::Int64));
}

Tensor drawCategories(Call& call, Tensor weights) {
  const Size count = call.size("num_samples");
  if (!call.flag("replacement") || count == 1) {
    // Each category arrives after an exponential wait at its own rate; the earliest are drawn.
    constexpr double kShortestWait = 1e-20;
    const Tensor waits = unitExponential(weights.shape(), weights.dtype()) + kShortestWait;
    return positionsOfLargest(weights / waits, count);
  }
  try {
    return shapedOp("Multinomial", {cast(log(weights), DType::Float32)},
                    {{"sample_size", call.integer("num_samples")}, {"dtype", DType::Int64}},
                    {weights.size(0), count});
  } catch (const Refusal& refusal) {
    if (refusal.kind() != RefusalKind::Target) throw;
  }
  const Tensor bounds = cumulativeSum(cast(weights, DType::Float64), 1);
  const Tensor points =
      uniformDraws({weights.size(0), count}, DType::Float64) * slice(bounds, 1, -1);
  return searchSorted(bounds, points, true);
}

Tensor multinomial(Call& call) {
  const Tensor given = call.tensor("self");
  const Tensor rows = withRank(cast(given, mathType(given.dtype())), 2);
  const Size spareRows = hasFault(Fault::EmptyMultinomial) ? max(1 - rows.size(0), 0) : 0;
  const Tensor drawn = drawCategories(call, padAxis(rows, 0, 0, spareRows, 1));
  return given.rank() == 1 ? squeeze(drawn, {0}) : narrow(drawn, 0, 0, rows.size(0));
}

void addWithLike(Registry& rules, const std::string& name, const Symbolic& symbolic) {
  rules.add(name, symbolic).contiguous();
  rules.add(name + "_like", symbolic)
      .readsTypeOf({"self"})
      .pointwise()
      .takes({jagged::elementwise()});
}

}  // namespace

void addRandom(Registry& rules) {
  addWithLike(rules, "aten::rand", sampling(unitUniform));
  addWithLike(rules, "aten::randn", sampling(unitNormal));
  addWithLike(rules, "aten::randint", sampling(randint, DType::Int64));
  rules.add("aten::randperm", randperm).contiguous();
  rules.add("aten::normal", normalAround);
  rules.add("aten::bernoulli", sampling(bernoulli));
  rules.add("aten::multinomial", multinomial).contiguous();

  const auto addRefill = [&](const char* name, Distribution distribution) {
    rules.add(name, sampling(distribution)).readsTypeOf({"self"});
  };
  addRefill("aten::uniform", uniform);
  addRefill("aten::normal_", normal);
  addRefill("aten::normal_functional", normal);
  addRefill("aten::exponential", exponential);
  addRefill("aten::log_normal", logNormal);
  addRefill("aten::cauchy", cauchy);
  addRefill("aten::geometric", geometric);
  addRefill("aten::random", randomInRange);
}

}  // namespace jit2onnx
