#include "symbolic/emit/indexing.h"

#include <algorithm>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/scattering.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

bool isMask(Tensor index) { return index.dtype() == DType::Bool || index.dtype() == DType::UInt8; }

/// Recognizes the usual sources of indices: `arange`, `argmax`, `nonzero` and small constants.
bool isNonNegative(Tensor index) {
  if (index.isConstant()) {
    return byteCount(index) <= kSmallConstantBytes &&
           std::ranges::all_of(knownIntegers(index), [](int64_t entry) { return entry >= 0; });
  }
  const Node* node = index.info().producer;
  if (node == nullptr) return false;
  const auto isOneOf = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, node->type) > 0;
  };
  if (isOneOf({"ArgMax", "ArgMin", "NonZero"})) return true;
  if (node->type == "Range")
    return isNonNegative(node->inputs[0]) && isNonNegative(node->inputs[2]);
  return isOneOf({"Expand", "Gather", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}) &&
         isNonNegative(node->inputs[0]);
}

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
  int64_t axis = 0;
  // `index` is a row-major position within the next `count` axes.
  const auto add = [&](Tensor index, int64_t count) {
    if (axis + count > x.rank()) throw ModelRaises("there are more indices than axes");
    Size extent = 1;
    for (int64_t i = 0; i < count; ++i) {
      extent = extent * x.size(axis);
      indexed.push_back(axis++);
    }
    selection.index = selection.index ? (selection.index * extent) + index : index;
  };
  for (const Tensor& index : indices) {
    if (!index) {
      ++axis;
    } else if (isMask(index)) {
      require(index.rank() > 0, "a 0-d mask is not supported here");
      add(squeeze(nonzeroCoordinates(flatten(index)), {0}), index.rank());
    } else {
      add(wrapIndices(index, x.size(axis)), 1);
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

}  // namespace

Tensor take(Tensor x, int64_t axis, Tensor index) {
  if (x.hasRank() || axis < 0) axis = wrapAxis(axis, x.rank());
  if (index.hasRank() && index.numel() == 0 && hasFault(Fault::EmptyOperandDropped)) {
    index = full(index.shape(), 0, DType::Int64);
  }
  return op("Gather", {x, index}, {{"axis", axis}});
}

Tensor gatherElements(Tensor x, int64_t axis, Tensor index) {
  axis = wrapAxis(axis, x.rank());
  if (x.rank() == 1) return take(x, 0, index);
  if (opset() >= 11) return op("GatherElements", {x, index}, {{"axis", axis}});
  const Size stride = product(std::span(x.shape()).subspan(axis + 1));
  Shape lanes = x.shape();
  lanes[axis] = 1;
  const Tensor lane = positionsIn(lanes);
  const Tensor start = lane + ((lane / max(stride, 1)) * (stride * (x.size(axis) - 1)));
  return assumeShape(take(flatten(x), 0, start + (cast(index, DType::Int64) * stride)),
                     index.shape());
}

Tensor scatterElements(Tensor x, int64_t axis, Tensor index, Tensor values) {
  if (index.numel() == 0) return x;
  return op(opset() >= 11 ? "ScatterElements" : "Scatter", {x, index, values},
            {{"axis", wrapAxis(axis, x.rank())}});
}

Tensor scatterAdd(Tensor x, int64_t axis, Tensor index, Tensor values) {
  return scatterCombining(x, axis, index, values, Combine::Add);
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
  if (isNonNegative(index)) return index;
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
  if (values.numel() == 0) return x;
  Tensor result;
  if (!accumulate && axis == 0 && opset() >= 11) {
    result = op("ScatterND", {merged, unsqueeze(rows, {1}), values});
  } else if (axis == 0 && opset() >= 16 && !isHalf(x.dtype()) && x.dtype() != DType::Bool &&
             !hasFault(Fault::ScatterNDRaces) && !hasFault(Fault::ScatterNDCannotCombine)) {
    result = op("ScatterND", {merged, unsqueeze(rows, {1}), values}, {{"reduction", "add"}});
  } else {
    const Tensor index = indexOfSlices(rows, axis, values);
    result = (accumulate ? scatterAdd : scatterElements)(merged, axis, index, values);
  }
  return permute(reshape(result, permute(x, selection.order).shape()),
                 inversePermutation(selection.order));
}

}  // namespace jit2onnx
