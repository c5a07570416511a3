#include "symbolic/build/indexing.h"

#include <algorithm>

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/control.h"
#include "symbolic/build/reduce.h"
#include "symbolic/build/shapes.h"
#include "symbolic/build/slicing.h"
#include "symbolic/core/graph.h"
#include "symbolic/core/op.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

bool isMask(Tensor index) { return index.dtype() == DType::Bool || index.dtype() == DType::UInt8; }

/// Any advanced index, reduced to one index into one axis: permute by `order`, then merge `count`
/// axes from `axis` on. That axis is also where PyTorch puts the index's axes in the result.
struct Selection {
  Ints order;
  int64_t axis = 0;
  int64_t count = 0;
  Tensor index;

  Tensor merged(Tensor x) const { return flatten(permute(x, order), axis, axis + count - 1); }
};

Selection selectionOf(Tensor x, const Tensors& indices) {
  Selection selection;
  Ints indexed;
  const auto add = [&](int64_t axis, Tensor index) {
    selection.index = selection.index ? (selection.index * x.size(axis)) + index : index;
    indexed.push_back(axis);
  };
  int64_t axis = 0;
  for (const Tensor& index : indices) {
    if (!index) {
      ++axis;
    } else if (isMask(index)) {
      require(index.rank() > 0, "a 0-d mask is not supported here");
      const Tensor coordinates = nonzeroCoordinates(index);
      for (int64_t i = 0; i < index.rank(); ++i) add(axis++, select(coordinates, 0, i));
    } else {
      add(axis, wrapIndices(index, x.size(axis)));
      ++axis;
    }
  }
  require(!indexed.empty(), "no axis is indexed");
  selection.count = std::ssize(indexed);
  selection.order = allAxes(x);
  if (indexed.back() - indexed.front() + 1 == selection.count) {
    selection.axis = indexed.front();
  } else {
    std::ranges::stable_partition(selection.order,
                                  [&](int64_t i) { return std::ranges::count(indexed, i) > 0; });
  }
  return selection;
}

/// `x[mask] = value`, for one value, needs no positions.
Tensor maskedPut(Tensor x, const Tensors& indices, Tensor values, bool accumulate) {
  const auto isGiven = [](Tensor index) { return static_cast<bool>(index); };
  const auto mask = std::ranges::find_if(indices, isGiven);
  if (std::ranges::count_if(indices, isGiven) != 1 || !isMask(*mask) || values.numel() != 1) {
    return {};
  }
  const int64_t trailing = x.rank() - (mask - indices.begin());
  const Tensor chosen = unsqueeze(cast(*mask, DType::Bool), axisRange(mask->rank(), trailing));
  const Tensor value = reshape(values, {});
  return assumeShape(where(chosen, accumulate ? x + value : value, x), x.shape());
}

/// Before opset 16 a scatter can only assign. Each round adds one pending value to every position
/// that has any, so there are as many rounds as the commonest position has repeats.
Tensor scatterAddInRounds(Tensor x, int64_t axis, Tensor index, Tensor values) {
  const Size spare = x.size(axis);
  const Tensor padded = padAxis(x, axis, 0, 1);
  const Tensor ids = positionsIn(index.shape());
  const Tensor noIds = fullLike(padded, -1, DType::Int64);
  const Tensors result = repeat(kMaxInt, {padded, index}, [&](Size, const Tensors& state) {
    const Tensor pending = state[1];
    const Tensor winners =
        gatherElements(scatterElements(noIds, axis, pending, ids), axis, pending);
    const Tensor won = equal(winners, ids);
    const Tensor target = where(won, pending, spare);
    const Tensor sums = gatherElements(state[0], axis, target) + values;
    const Tensor left = where(won, spare, pending);
    return LoopStep{{scatterElements(state[0], axis, target, sums), left},
                    Scalar::of(any(left < spare, allAxes(left)))};
  });
  return narrow(result[0], axis, 0, spare);
}

}  // namespace

Tensor take(Tensor x, int64_t axis, Tensor index) {
  return op("Gather", {x, index}, {{"axis", wrapAxis(axis, x.rank())}});
}

Tensor gatherElements(Tensor x, int64_t axis, Tensor index) {
  axis = wrapAxis(axis, x.rank());
  if (opset() >= 11) return op("GatherElements", {x, index}, {{"axis", axis}});
  const Size stride = product(std::span(x.shape()).subspan(axis + 1));
  Shape lanes = x.shape();
  lanes[axis] = 1;
  const Tensor lane = positionsIn(lanes);
  const Tensor start = lane + ((lane / stride) * (stride * (x.size(axis) - 1)));
  return assumeShape(take(flatten(x), 0, start + (cast(index, DType::Int64) * stride)),
                     index.shape());
}

Tensor scatterElements(Tensor x, int64_t axis, Tensor index, Tensor values) {
  return op(opset() >= 11 ? "ScatterElements" : "Scatter", {x, index, values},
            {{"axis", wrapAxis(axis, x.rank())}});
}

Tensor scatterAdd(Tensor x, int64_t axis, Tensor index, Tensor values) {
  axis = wrapAxis(axis, x.rank());
  if (opset() < 16) return scatterAddInRounds(x, axis, cast(index, DType::Int64), values);
  // ONNX Runtime cannot add halves while scattering.
  const DType wide = mathType(x.dtype());
  return cast(op("ScatterElements", {cast(x, wide), index, cast(values, wide)},
                 {{"axis", axis}, {"reduction", "add"}}),
              x.dtype());
}

Tensor scatterFlat(Tensor x, Tensor positions, Tensor values) {
  return reshape(scatterElements(flatten(x), 0, flatten(positions), flatten(values)), x.shape());
}

Tensor positionsIn(const Shape& shape) { return reshape(arange(product(shape)), shape); }

Tensor nonzeroCoordinates(Tensor x) {
  if (x.rank() == 0) return narrow(nonzeroCoordinates(reshape(x, {1})), 0, 0, 0);
  return multiOp("NonZero", {cast(x, DType::Bool)}, {}, 1, {{Size(x.rank()), std::nullopt}})[0];
}

Tensor wrapIndices(Tensor index, Size length) {
  index = cast(index, DType::Int64);
  return where(index < 0, index + length, index);
}

Tensor indexGet(Tensor x, const Tensors& indices) {
  const auto isGiven = [](Tensor index) { return static_cast<bool>(index); };
  const auto first = std::ranges::find_if(indices, isGiven);
  if (std::ranges::count_if(indices, isGiven) == 1 && !isMask(*first) && opset() >= 11) {
    return take(x, first - indices.begin(), *first);  // Gather wraps negative entries itself.
  }
  const Selection selection = selectionOf(x, indices);
  return take(selection.merged(x), selection.axis, selection.index);
}

Tensor indexPut(Tensor x, const Tensors& indices, Tensor values, bool accumulate) {
  if (const Tensor result = maskedPut(x, indices, values, accumulate)) return result;
  const Selection selection = selectionOf(x, indices);
  const int64_t axis = selection.axis;
  const Tensor merged = selection.merged(x);
  const Shape selected = take(merged, axis, selection.index).shape();
  // PyTorch lets the values have more leading axes than the selection, if those have size 1.
  values = squeeze(values, axisRange(0, values.rank() - std::ssize(selected)));

  Shape shape = merged.shape();
  shape[axis] = selection.index.numel();
  values = reshape(expand(values, selected), shape);
  const Tensor rows = flatten(selection.index);
  Tensor result;
  if (!accumulate && axis == 0 && opset() >= 11) {
    result = op("ScatterND", {merged, unsqueeze(rows, {1}), values});
  } else {
    // ONNX Runtime's ScatterND races on repeated positions when it accumulates.
    const Tensor index = expand(alongAxis(rows, axis, merged.rank()), shape);
    result = (accumulate ? scatterAdd : scatterElements)(merged, axis, index, values);
  }
  return permute(reshape(result, permute(x, selection.order).shape()),
                 inversePermutation(selection.order));
}

}  // namespace jit2onnx
