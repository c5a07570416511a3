// Searches in sorted tensors, membership, and distinct elements.

#include "symbolic/algorithms/ordering.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Symbolic searchIn(const char* boundaries) {
  return [=](Call& call) {
    Tensor sorted = call.tensor(boundaries);
    if (call.has("sorter")) sorted = gatherElements(sorted, -1, call.tensor("sorter"));
    const bool right = call.flag("right") || (call.has("side") && call.text("side") == "right");
    if (call.has("side")) call.ignore({"side"});
    const Tensor places = searchSorted(sorted, call.tensor("self"), right);
    return call.flag("out_int32") ? cast(places, DType::Int32) : places;
  };
}

Tensor isAmong(Tensor x, Tensor candidates) {
  // Up to here, comparing with each candidate is cheaper than a search.
  constexpr int64_t kFew = 16;
  const Size count = candidates.size(0);
  if (provablyAtMost(count, kFew)) return any(equal(unsqueeze(x, {-1}), candidates), {-1});
  const Tensor sorted = sortAlong(candidates, 0).values;
  const Tensor places = partitionPoint(sorted, x, [](Tensor a, Tensor b) { return a < b; });
  return equal(take(padAxis(sorted, 0, 0, 1), 0, places), x) & (places < count);
}

Tensor isIn(Call& call) {
  call.ignore({"assume_unique"});
  const Tensor found = isAmong(call.value(0).tensor(), flatten(call.value(1).tensor()));
  return call.flag("invert") ? ~found : found;
}

struct Groups {
  Tensor values;
  Tensor inverse;
  Tensor counts;
};

/// Merges runs of equal slices along the first axis. NaN equals nothing, as in PyTorch, whereas
/// ONNX's Unique leaves that open.
Groups groupNeighbours(Tensor x) {
  const Tensor positions = arange(x.size(0));
  const Tensor differs = notEqual(x, take(x, 0, maximum(positions - 1, 0)));
  const Tensor opens = any(differs, axisRange(1, x.rank())) | equal(positions, 0);
  const Tensor starts = select(nonzeroCoordinates(opens), 0, 0);
  const Tensor ends = narrow(concat({starts, toTensor(Shape{x.size(0)})}, 0), 0, 1, starts.size(0));
  return {take(x, 0, starts), cumulativeSum(cast(opens, DType::Int64), 0) - 1, ends - starts};
}

/// The order that sorts the slices along the first axis: one stable sort for each of their
/// elements, from the last to the first.
Tensor lexicographicOrder(Tensor x) {
  if (x.rank() == 1) return sortAlong(x, 0).indices;
  needStableSort(x.size(0));
  const Tensor rows = flatten(x, 1, -1);
  const Size width = rows.size(1);
  return repeat(width, {arange(x.size(0))}, [&](Size trip, const Tensors& state) {
    const Tensor keys = take(select(rows, 1, width - 1 - trip), 0, state[0]);
    return LoopStep{{take(state[0], 0, sortAlong(keys, 0).indices)}};
  })[0];
}

Groups groupAll(Tensor x) {
  const Tensor order = lexicographicOrder(x);
  Groups groups = groupNeighbours(take(x, 0, order));
  groups.inverse = scatterElements(order, 0, order, groups.inverse);
  return groups;
}

Symbolic unique(Groups (*group)(Tensor)) {
  return [=](Call& call) {
    call.ignore({"sorted", "return_inverse", "return_counts"});  // On the CPU it always sorts.
    const Tensor x = call.tensor("self");
    if (call.has("dim") && x.rank() > 0) {
      const int64_t axis = call.axis("dim", x.rank());
      const Groups groups = group(moveAxis(x, axis, 0));
      return tuple({moveAxis(groups.values, 0, axis), groups.inverse, groups.counts});
    }
    const Groups groups = group(flatten(x));
    const Tensor unwanted = full({0}, 0, DType::Int64);
    const Tensor inverse = call.flag("return_inverse") ? reshapeLike(groups.inverse, x) : unwanted;
    if (!call.has("return_counts")) return tuple({groups.values, inverse});
    return tuple({groups.values, inverse, call.flag("return_counts") ? groups.counts : unwanted});
  };
}

}  // namespace

void addSearching(Registry& rules) {
  rules.add("aten::searchsorted", searchIn("sorted_sequence"))
      .promote({"sorted_sequence", "self"})
      .contiguous();
  rules.add("aten::bucketize", searchIn("boundaries")).promote({"boundaries", "self"}).contiguous();
  rules.add("aten::isin", isIn).promote({"element", "elements", "test_element", "test_elements"});
  for (const char* name : {"aten::_unique", "aten::_unique2", "aten::unique_dim"}) {
    rules.add(name, unique(groupAll));
  }
  for (const char* name : {"aten::unique_consecutive", "aten::unique_dim_consecutive"}) {
    rules.add(name, unique(groupNeighbours));
  }
}

}  // namespace jit2onnx
