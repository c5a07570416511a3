// Sorting, and the statistics that pick elements by rank.

#include "symbolic/algorithms/ordering.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/emit/scan.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Value pairOf(const Ranked& ranked) { return tuple({ranked.values, ranked.indices}); }

Value topk(Call& call) {
  call.ignore({"sorted"});
  return pairOf(
      topK(call.tensor("self"), call.integer("dim"), call.size("k"), call.flag("largest")));
}

Ranked sorted(Call& call) {
  const Tensor x = call.tensor("self");
  if (call.has("stable") && call.flag("stable") && x.rank() > 0)
    needStableSort(x.size(call.integer("dim")));
  return sortAlong(x, call.integer("dim"), call.flag("descending"));
}

/// Where to read a sorted tensor. The result has size 1 on `axis`, or broadcasts to that.
using Picker = std::function<Tensor(Tensor ascending, int64_t axis)>;

/// The value and index that `pick` chooses along the call's `dim`.
Value pickedByRank(Call& call, const Picker& pick) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.axis("dim", x.rank());
  const bool keep = keepsAxes(call);
  if (x.rank() == 0) return tuple({x, toTensor(Size(0))});
  const Ranked ranked = sortAlong(x, axis);
  Shape shape = x.shape();
  shape[axis] = 1;
  const Tensor place = expand(pick(ranked.values, axis), shape);
  const auto read = [&](Tensor from) {
    const Tensor picked = gatherElements(from, axis, place);
    return keep ? picked : squeeze(picked, {axis});
  };
  return tuple({read(ranked.values), read(ranked.indices)});
}

Value kthValue(Call& call) {
  const Size k = call.size("k");
  return pickedByRank(call, [&](Tensor, int64_t) { return toTensor(k - 1); });
}

/// How many elements along `axis` are not NaN.
Tensor numberCount(Tensor x, int64_t axis) {
  if (!isFloating(x.dtype())) return toTensor(x.size(axis));
  return sum(cast(~isNaN(x), DType::Int64), {axis}, true);
}

Symbolic median(bool skipsNaN) {
  const auto middle = [=](Tensor ascending, int64_t axis) {
    const Tensor count = numberCount(ascending, axis);
    const Tensor lower = (count - 1) / 2;  // It truncates, so that no numbers give 0.
    return skipsNaN ? lower : where(count < ascending.size(axis), count, lower);
  };
  return [=](Call& call) -> Value {
    if (call.has("dim")) return pickedByRank(call, middle);
    Tensor ascending = sortAlong(flatten(call.tensor("self")), 0).values;
    const Tensor place = reshape(middle(ascending, 0), {});
    if (!provablyPositive(ascending.size(0))) {
      // The median of nothing is NaN, cast to the dtype.
      ascending =
          padAxis(ascending, 0, 0, 1, cast(constant(kNaN, DType::Float32), ascending.dtype()));
    }
    return take(ascending, 0, place);
  };
}

/// The end of the first longest run: the smallest commonest value, at its last occurrence.
Tensor endOfLongestRun(Tensor ascending, int64_t axis) {
  const Tensor own = arange(ascending.size(axis));
  const Tensor positions = alongAxis(own, axis, ascending.rank());
  const Tensor continues = equal(ascending, take(ascending, axis, maximum(own - 1, 0)));
  const Tensor starts =
      scan(where(continues, 0, positions), axis, [](Tensor a, Tensor b) { return maximum(a, b); });
  return argExtreme(positions - starts, axis, true, true);
}

/// The values at fractional `ranks` along the last axis.
Tensor interpolateRanks(Tensor ascending, Tensor ranks, const std::string& method) {
  const auto at = [&](Tensor whole) {
    return gatherElements(ascending, -1, cast(whole, DType::Int64));
  };
  if (method == "lower") return at(floor(ranks));
  if (method == "higher") return at(ceil(ranks));
  if (method == "nearest") return at(round(ranks));
  require(method == "linear" || method == "midpoint", "there is no interpolation '", method, "'");
  const Tensor below = at(floor(ranks));
  const Tensor above = at(ceil(ranks));
  const Tensor gap = above - below;
  if (method == "midpoint") return above - (gap * 0.5);
  const Tensor weight = ranks - floor(ranks);
  return where(weight < 0.5, below + (gap * weight), above - (gap * (1 - weight)));
}

Symbolic quantile(bool skipsNaN) {
  return [=](Call& call) {
    const Tensor x = call.tensor("self");
    const Tensor q = asTensor(call.value("q"), x.dtype());
    const Ints axes = reducedAxes(call, x);
    const Tensor rows = axes.size() == 1 ? moveAxis(x, axes[0], -1) : flatten(x);
    const Tensor count = numberCount(rows, -1);
    const Size length = rows.size(-1);
    Tensor ranks = flatten(q) * cast(skipsNaN ? maximum(count - 1, 0) : count - 1, x.dtype());
    if (!skipsNaN) ranks = where(count < length, length - 1, ranks);  // That is where NaN is.

    Tensor result = interpolateRanks(sortAlong(rows, -1).values, ranks, call.text("interpolation"));
    result = q.rank() == 0 ? squeeze(result, {-1}) : moveAxis(result, -1, 0);
    if (!keepsAxes(call)) return result;
    Ints kept = axes;
    for (int64_t& axis : kept) axis += q.rank();
    return unsqueeze(result, kept);
  };
}

}  // namespace

void addSorting(Registry& rules) {
  rules.add("aten::topk", topk).contiguous().takes({quantized::atSameScale(), jagged::alongAxes()});
  rules.add("aten::sort", [](Call& call) { return pairOf(sorted(call)); })
      .pointwise()
      .takes({quantized::atSameScale(), jagged::alongAxes()});
  rules.add("aten::argsort", [](Call& call) { return sorted(call).indices; })
      .pointwise()
      .takes({jagged::alongAxes()});
  rules.add("aten::msort", [](Call& call) { return sortAlong(call.tensor("self"), 0).values; });
  rules.add("aten::kthvalue", kthValue).pointwise();
  rules.add("aten::median", median(false)).pointwise();
  rules.add("aten::nanmedian", median(true)).pointwise();
  rules.add("aten::mode", [](Call& call) { return pickedByRank(call, endOfLongestRun); });
  rules.add("aten::quantile", quantile(false));
  rules.add("aten::nanquantile", quantile(true));
}

}  // namespace jit2onnx
