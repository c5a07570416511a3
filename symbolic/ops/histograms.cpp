#include "symbolic/algorithms/ordering.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// The total weight in each of `count` bins. Elements that are not `inside` go to a spare bin.
Tensor tally(Tensor bins, Tensor inside, Tensor weights, Size count) {
  const Tensor totals =
      scatterAdd(full({count + 1}, 0, weights.dtype()), 0, where(inside, bins, count), weights);
  return narrow(totals, 0, 0, count);
}

Tensor bincount(Call& call) {
  const Tensor bins = cast(call.tensor("self"), DType::Int64);
  Tensor weights = fullLike(bins, 1, DType::Int64);
  if (call.has("weights") && bins.size(0) != 0) {
    weights = call.tensor("weights");
    if (weights.dtype() != DType::Float32) weights = cast(weights, DType::Float64);
  }
  call.ignore({"weights"});
  const Size highest = toSize(amax(padAxis(bins, 0, 0, 1, -1), {0}));
  const Size count = max(max(highest + 1, 0), call.size("minlength"));
  return scatterAdd(full({count}, 0, weights.dtype()), 0, bins, weights);
}

struct Range {
  Tensor low;
  Tensor high;

  /// A range of no width grows by `margin` on both sides.
  Range widened(double margin) const {
    const Tensor isPoint = equal(low, high);
    return {where(isPoint, low - margin, low), where(isPoint, high + margin, high)};
  }
};

/// The extremes of a 1-d tensor, or `otherwise` if it is empty.
Range rangeOf(Tensor x, const Range& otherwise) {
  const Tensor filled = isLess(0, x.size(0)).tensor();
  return {where(filled, amin(x, {0}), otherwise.low), where(filled, amax(x, {0}), otherwise.high)};
}

Tensor histc(Call& call) {
  const Tensor input = flatten(call.tensor("self"));
  const Tensor x = cast(input, mathType(input.dtype()));
  const Size count = call.size("bins");
  const auto bound = [&](const char* name) {
    return cast(call.scalar(name).tensor(input.dtype()), x.dtype());
  };
  Range range = {bound("min"), bound("max")};
  if (call.real("min") == call.real("max")) range = rangeOf(x, range);
  range = range.widened(1);
  // Each step rounds to the input's dtype, which decides the bin of an element near an edge.
  const auto rounded = [&](Tensor y) { return cast(cast(y, input.dtype()), x.dtype()); };
  const Tensor place =
      rounded(rounded(rounded(x - range.low) * count) / rounded(range.high - range.low));
  const Tensor bins = minimum(cast(place, DType::Int64), count - 1);
  const Tensor inside = (x >= range.low) & (x <= range.high);
  return cast(tally(bins, inside, fullLike(x, 1, DType::Int64), count), input.dtype());
}

/// The edges of `count` equal bins for one coordinate, in the call's `range` if it has one.
Tensor evenEdges(Call& call, Tensor x, int64_t coordinate, Size count) {
  Range range = rangeOf(x, {constant(0, x.dtype()), constant(1, x.dtype())});
  if (call.has("range")) {
    const Values given = call.value("range").elements();
    require(std::ssize(given) > (2 * coordinate) + 1, "'range' is too short");
    range = {asTensor(given[2 * coordinate], x.dtype()),
             asTensor(given[(2 * coordinate) + 1], x.dtype())};
  }
  range = range.widened(0.5);
  const Tensor step = (range.high - range.low) / count;
  const Tensor index = cast(arange(count + 1), x.dtype());
  // Each half counts from its own end, so that both ends are exact.
  return where(index < floorDiv(count + 1, 2), range.low + (step * index),
               range.high - (step * (count - index)));
}

/// `points` is [count, coordinates]. Each item of `bins` is a number of bins or their edges.
std::pair<Tensor, Tensors> histogramOf(Call& call, Tensor points, const Values& bins) {
  Tensors allEdges;
  Shape shape;
  Tensor cell = constant(0, DType::Int64);
  Tensor inside = constant(1, DType::Bool);
  Tensor volume = constant(1, points.dtype());
  for (int64_t i = 0; i < std::ssize(bins); ++i) {
    const Tensor x = select(points, 1, i);
    const Tensor edges = bins[i].as<Tensor>() != nullptr
                             ? bins[i].tensor()
                             : evenEdges(call, x, i, bins[i].scalar().size());
    const Size count = edges.size(0) - 1;
    // The last bin includes its right edge.
    cell = (cell * count) + minimum(searchSorted(edges, x, true) - 1, count - 1);
    inside = inside & (x >= select(edges, 0, 0)) & (x <= select(edges, 0, -1));
    volume = unsqueeze(volume, {-1}) * (narrow(edges, 0, 1, count) - narrow(edges, 0, 0, count));
    allEdges.push_back(edges);
    shape.push_back(count);
  }
  const Tensor weights =
      call.has("weight") ? flatten(call.tensor("weight")) : fullLike(cell, 1, DType::Int64);
  Tensor totals =
      reshape(cast(tally(cell, inside, weights, product(shape)), points.dtype()), shape);
  if (call.flag("density")) totals = totals / sum(totals, allAxes(totals)) / volume;
  return {totals, allEdges};
}

Value histogram(Call& call) {
  const Tensor points = unsqueeze(flatten(call.tensor("self")), {1});
  const auto [totals, edges] = histogramOf(call, points, {call.value("bins")});
  return tuple({totals, edges[0]});
}

Value histogramdd(Call& call) {
  const Tensor points = flatten(call.tensor("self"), 0, -2);
  const Value& bins = call.value("bins");
  const auto [totals, edges] = histogramOf(
      call, points, bins.items() != nullptr ? *bins.items() : Values(points.size(1).value(), bins));
  return tuple({totals, edges});
}

}  // namespace

void addHistograms(Registry& rules) {
  rules.add("aten::bincount", bincount).contiguous();
  rules.add("aten::histc", histc).contiguous();
  rules.add("aten::histogram", histogram);
  rules.add("aten::histogramdd", histogramdd);
}

}  // namespace jit2onnx
