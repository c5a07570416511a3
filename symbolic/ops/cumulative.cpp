#include "symbolic/algorithms/ordering.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/emit/nan.h"
#include "symbolic/emit/scan.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Symbolic running(Tensor (*total)(Tensor, int64_t)) {
  return [=](Call& call) { return total(accumulated(call), call.integer("dim")); };
}

Symbolic runningExtreme(bool largest) {
  return [=](Call& call) {
    const Tensor x = call.tensor("self");
    const int64_t axis = call.axis("dim", x.rank());
    if (x.rank() == 0) return tuple({x, toTensor(Size(0))});
    const Tensor positions = expandLike(alongAxis(arange(x.size(axis)), axis, x.rank()), x);
    const Tensors found =
        scanTogether({x, positions}, axis, [&](const Tensors& earlier, const Tensors& later) {
          // The latest of equal elements wins, and so does the latest NaN.
          Tensor wins = largest ? later[0] >= earlier[0] : later[0] <= earlier[0];
          if (mayHoldNaN(x)) wins = wins | isNaN(later[0]);
          return Tensors{where(wins, later[0], earlier[0]), where(wins, later[1], earlier[1])};
        });
    return tuple({found[0], found[1]});
  };
}

Tensor logCumSumExp(Call& call) {
  const Tensor x = call.tensor("self");
  const auto combine = [](Tensor a, Tensor b) {
    const Tensor peak = maximum(a, b);
    return where(isInf(peak), peak, peak + log(exp(-abs(a - b)) + 1));
  };
  return cast(scan(cast(x, mathType(x.dtype())), call.integer("dim"), combine), x.dtype());
}

struct SegmentReduction {
  Tensor (*combine)(const Operand&, const Operand&);
  double neutral;
};

SegmentReduction segmentReductionNamed(const std::string& name) {
  if (name == "max" || name == "amax") return {maximum, -kInfinity};
  if (name == "min" || name == "amin") return {minimum, kInfinity};
  if (name == "prod") return {operator*, 1};
  require(name == "sum" || name == "mean", "there is no reduction named '", name, "'");
  return {operator+, 0};
}

/// A scan that starts afresh in each segment, read at each segment's end.
Tensor segmentReduce(Call& call) {
  call.ignore({"unsafe"});
  const Tensor data = call.tensor("data");
  const Tensor x = cast(data, mathType(data.dtype()));
  const int64_t axis = call.axis("axis", x.rank());
  const std::string& name = call.text("reduce");
  const SegmentReduction reduction = segmentReductionNamed(name);
  const Tensor bounds = call.tensor(call.has("offsets") ? "offsets" : "lengths");
  requireAs(RefusalKind::Misfit, x.rank() > 0 && bounds.rank() == axis + 1,
            "'axis' must be the last axis of the lengths or offsets");
  const Tensor offsets = call.has("offsets")
                             ? cast(bounds, DType::Int64)
                             : padAxis(cumulativeSum(cast(bounds, DType::Int64), -1), -1, 1, 0);
  const auto spreadOut = [&](Tensor leading) {
    Shape shape = x.shape();
    shape[axis] = leading.size(axis);
    return expand(unsqueeze(leading, axisRange(axis + 1, x.rank())), shape);
  };

  const Tensor positions =
      expand(arange(x.size(axis)), {x.shape().begin(), x.shape().begin() + axis + 1});
  const Tensor segments = spreadOut(searchSorted(offsets, positions, true));
  const Tensor totals =
      scanTogether({x, segments}, axis, [&](const Tensors& earlier, const Tensors& later) {
        const Tensor joined = reduction.combine(earlier[0], later[0]);
        return Tensors{where(equal(earlier[1], later[1]), joined, later[0]), later[1]};
      })[0];

  const Tensor ends = slice(offsets, axis, 1);
  const Tensor lengths = spreadOut(ends - slice(offsets, axis, 0, -1));
  const Scalar initial = call.has("initial") ? call.scalar("initial") : reduction.neutral;
  const Tensor last = gatherElements(padAxis(totals, axis, 1, 0), axis, spreadOut(ends));
  Tensor result = where(lengths > 0, reduction.combine(last, initial), initial);
  if (name == "mean") {
    result = result / cast(call.has("initial") ? maximum(lengths, 1) : lengths, x.dtype());
  }
  return cast(result, data.dtype());
}

}  // namespace

void addCumulative(Registry& rules) {
  rules.add("aten::cumsum", running(cumulativeSum))
      .contiguous()
      .takes({complex::linear(), jagged::alongAxes()});
  rules.add("aten::cumprod", running(cumulativeProduct)).contiguous().takes({jagged::alongAxes()});
  rules.add("aten::cummax", runningExtreme(true)).contiguous().takes({jagged::alongAxes()});
  rules.add("aten::cummin", runningExtreme(false)).contiguous().takes({jagged::alongAxes()});
  rules.add("aten::logcumsumexp", logCumSumExp).pointwise().takes({jagged::alongAxes()});
  rules.add("aten::segment_reduce", segmentReduce);
}

}  // namespace jit2onnx
