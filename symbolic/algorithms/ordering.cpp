#include "symbolic/algorithms/ordering.h"

#include "symbolic/emit/builder.h"
#include "symbolic/emit/nan.h"
#include "symbolic/emit/open_points.h"
#include "symbolic/emit/scan.h"
#include "symbolic/emit/with_size.h"
#include "symbolic/ir/graph.h"
#include "symbolic/ir/size_table.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// Values and indices from one TopK, for keys that hold no NaN.
Tensors plainTopK(Tensor x, int64_t axis, Size count, bool largest) {
  const Shape shape = withSize(x, axis, count);
  const TensorType::Dims dims(shape.begin(), shape.end());
  if (opset() >= 11) {
    return multiOp("TopK", {x, toTensor(Shape{count})}, {{"axis", axis}, {"largest", largest}}, 2,
                   {dims, dims});
  }
  // Earlier opsets find only the largest, and only among floats.
  if (!count.known()) needOpset(10, "sorting a number of elements that is known only at run time");
  Tensor key = isFloating(x.dtype()) ? x : cast(x, DType::Float64);
  if (!largest) key = -key;
  const Tensors found =
      opset() == 10
          ? multiOp("TopK", {key, toTensor(Shape{count})}, {{"axis", axis}}, 2, {dims, dims})
          : multiOp("TopK", {key}, {{"axis", axis}, {"k", count.value()}}, 2, {dims, dims});
  return {cast(largest ? found[0] : -found[0], x.dtype()), found[1]};
}

/// Orders `x` by `major`, and by `minor` where that ties. It relies on TopK being stable.
Tensors topKByTwoKeys(Tensor x, Tensor major, Tensor minor, int64_t axis, Size count,
                      bool largest) {
  const Tensor first = plainTopK(minor, axis, x.size(axis), largest)[1];
  const Tensor second = plainTopK(gatherElements(major, axis, first), axis, count, largest)[1];
  const Tensor indices = gatherElements(first, axis, second);
  return {gatherElements(x, axis, indices), indices};
}

/// Before opset 10 an axis of free length cannot be sorted whole, so the first NaNs and the first
/// numbers are found apart, and only those candidates are ordered.
Tensors topKAmongCandidates(Tensor x, int64_t axis, Size count, bool largest) {
  const Tensor missing = isNaN(x);
  const Tensor numbers = plainTopK(where(missing, kInfinity, x), axis, count, largest)[1];
  const Tensor flagged = plainTopK(cast(missing, DType::Float32), axis, count, largest)[1];
  // The two lists may overlap: an entry of the second is dropped if the first has it too.
  const Tensor repeated =
      any(equal(unsqueeze(flagged, {axis + 1}), unsqueeze(numbers, {axis})), {axis + 1});
  const Tensor candidates = concat({numbers, flagged}, axis);
  const Tensor values = gatherElements(x, axis, candidates);
  const Tensor dropped = concat({fullLike(numbers, false, DType::Bool), repeated}, axis);
  const Tensor tier = where(dropped, largest ? -1 : 2, cast(isNaN(values), DType::Float32));
  const Tensors found =
      topKByTwoKeys(values, tier, where(isNaN(values), 0, values), axis, count, largest);
  return {found[0], gatherElements(candidates, axis, found[1])};
}

/// Halving the numbers makes room for infinity below NaN, and can tie only subnormal neighbours.
Tensors topKBySqueezedKey(Tensor x, int64_t axis, Size count, bool largest) {
  const Tensor top = constant(double{std::numeric_limits<float>::max()}, DType::Float32);
  const Tensor halved = op("Min", {cast(x, DType::Float32) * 0.5, top});
  const Tensor indices = plainTopK(where(isNaN(x), kInfinity, halved), axis, count, largest)[1];
  return {gatherElements(x, axis, indices), indices};
}

/// The keys of `withTiesInOrder` reach the square of the length, and must fit int32.
constexpr int64_t kLongestRestored = 46340;

/// The indices of a sorted axis, in rising order within each run of equal values.
Tensor withTiesInOrder(const Ranked& sorted, int64_t axis) {
  const Size length = sorted.values.size(axis);
  if (provablyAtMost(length, 1) || provablyAtMost(kLongestRestored + 1, length))
    return sorted.indices;
  const Tensor later = sorted.values;
  const Tensor earlier = take(later, axis, maximum(arange(length) - 1, 0));
  const Tensor isTied = equal(earlier, later) | (isNaN(earlier) & isNaN(later));
  const Tensor run = cumulativeSum(cast(~isTied, DType::Int64), axis);
  const Tensor order = plainTopK((run * length) + sorted.indices, axis, length, false)[1];
  return where(isAtMost(length, kLongestRestored).tensor(),
               gatherElements(sorted.indices, axis, order), sorted.indices);
}

Tensors nonEmptyTopK(Tensor x, int64_t axis, Size count, bool largest) {
  if (x.dtype() == DType::Int64 && opset() < 11) {
    // A double holds either half of an int64 exactly.
    constexpr int64_t kHalf = int64_t{1} << 32;
    return topKByTwoKeys(x, x / kHalf, fmod(x, kHalf), axis, count, largest);
  }
  if (mayHoldNaN(x) && !builder().settings().target.likesBranches)
    return topKBySqueezedKey(x, axis, count, largest);
  // TopK leaves the place of NaN open, and no float can stand in for it above infinity.
  const auto exact = [&] {
    if (opset() < 10 && !x.size(axis).known()) return topKAmongCandidates(x, axis, count, largest);
    const Tensor missing = isNaN(x);
    return topKByTwoKeys(x, cast(missing, DType::Float32), where(missing, 0, x), axis, count,
                         largest);
  };
  return plainUnlessNaN(x, [&] { return plainTopK(x, axis, count, largest); }, exact);
}

/// Whether it is 0 only if an input of the model is empty.
bool isProductOfInputAxes(Size size) {
  if (size.known() || size.offset() != 0 || size.symbolic()->terms.size() != 1) return false;
  return std::ranges::all_of(size.symbolic()->terms[0].factors, [](const Atom* atom) {
    return atom->kind == Atom::Kind::Axis && atom->tensor.info().producer == nullptr &&
           atom->block->parent->parent == nullptr;
  });
}

/// Leaves to `find` what every TopK takes.
Ranked unlessEmpty(Tensor x, int64_t axis, Size count, bool largest,
                   Tensors (*find)(Tensor, int64_t, Size, bool)) {
  if (x.rank() == 0) return {x, toTensor(Size(0))};
  axis = wrapAxis(axis, x.rank());
  const Shape shape = withSize(x, axis, count);
  const auto nothing = [&] {
    return Tensors{full(shape, 0, x.dtype()), full(shape, 0, DType::Int64)};
  };
  const Size rows = product(std::span(shape).first(axis));
  // Whoever assumes no NaN wants a bare TopK, and answers for the inputs.
  const bool guardsRows =
      hasFault(Fault::EmptyTopK) && (!assumesNoNaN() || !isProductOfInputAxes(rows));
  const Scalar runs = both(guardsRows ? isLess(0, rows) : Scalar(true),
                           targetSettles(OpenPoint::TopKOfNone) ? Scalar(true) : isLess(0, count));
  const Tensors found = product(shape) == 0
                            ? nothing()
                            : ifElse(runs, [&] { return find(x, axis, count, largest); }, nothing);
  return {assumeShape(found[0], shape), assumeShape(found[1], shape)};
}

}  // namespace

Ranked topK(Tensor x, int64_t axis, Size count, bool largest) {
  return unlessEmpty(x, axis, count, largest, nonEmptyTopK);
}

Ranked topKOfNumbers(Tensor x, int64_t axis, Size count, bool largest) {
  return unlessEmpty(x, axis, count, largest, isFloating(x.dtype()) ? plainTopK : nonEmptyTopK);
}

Ranked sortAlong(Tensor x, int64_t axis, bool descending) {
  Ranked sorted = topK(x, axis, x.rank() == 0 ? 1 : x.size(axis), descending);
  if (x.rank() > 0 && hasFault(Fault::UnstableTopK))
    sorted.indices = withTiesInOrder(sorted, wrapAxis(axis, x.rank()));
  return sorted;
}

void needStableSort(Size length) {
  requireAs(RefusalKind::Target,
            !hasFault(Fault::UnstableTopK) || provablyAtMost(length, kLongestRestored),
            builder().settings().target.title,
            " keeps the order of equal elements only on an axis of fixed size, up to ",
            kLongestRestored);
}

Tensor partitionPoint(Tensor sorted, Tensor values,
                      const std::function<Tensor(Tensor, Tensor)>& precedes) {
  const Size length = sorted.size(-1);
  // A search that has ended still probes, perhaps one past the end.
  const Tensor padded = padAxis(sorted, -1, 0, 1);
  const Tensors bounds = {fullLike(values, 0, DType::Int64),
                          fullLike(values, length, DType::Int64)};
  return forDoublingStrides(length + 1, bounds, [&](Size, const Tensors& now) {
    const Tensor low = now[0];
    const Tensor high = now[1];
    const Tensor middle = (low + high) / 2;
    const Tensor element =
        sorted.rank() == 1 ? take(padded, 0, middle) : gatherElements(padded, -1, middle);
    const Tensor above = precedes(element, values) & (low < high);
    return Tensors{where(above, middle + 1, low), where(above, high, middle)};
  })[0];
}

Tensor searchSorted(Tensor sorted, Tensor values, bool right) {
  // Negated, so that NaN goes to the end.
  return partitionPoint(sorted, values, [&](Tensor element, Tensor value) {
    return ~(right ? element > value : element >= value);
  });
}

}  // namespace jit2onnx
