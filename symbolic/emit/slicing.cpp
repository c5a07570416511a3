#include "symbolic/emit/slicing.h"

#include <algorithm>

#include "symbolic/emit/conditions.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/with_size.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

/// Before opset 10, Slice takes only fixed bounds, and no step.
Tensor emitSlice(Tensor x, int64_t axis, Size start, Size end, Size step, Size length) {
  const Shape shape = withSize(x, axis, length);
  // At opset 10, ONNX infers that a free axis sliced at constant bounds keeps its size, and
  // runtimes plan their buffers by that. An end that is computed from the size stops the inference.
  const bool misleads = opset() == 10 && !x.size(axis).known() && length != x.size(axis);
  if (misleads) end = clampBound(end, x.size(axis));
  if (opset() >= 10 && !(misleads && end.known())) {
    const Tensor steps = step == 1 ? Tensor() : toTensor(Shape{step});
    return shapedOp("Slice",
                    {x, toTensor(Shape{start}), toTensor(Shape{end}), constant(Ints{axis}), steps},
                    {}, shape);
  }
  if (opset() < 10 && start.known() && end.known() && step == 1) {
    return shapedOp(
        "Slice", {x},
        {{"starts", Ints{start.value()}}, {"ends", Ints{end.value()}}, {"axes", Ints{axis}}},
        shape);
  }
  const Size first = step == -1 ? length - 1 : clampBound(start, x.size(axis));
  return shapedOp("Gather", {x, (arange(length) * step) + first}, {{"axis", axis}}, shape);
}

/// Pads one axis by concatenation, which serves every dtype and opset.
Tensor padByConcat(Tensor x, int64_t axis, Size before, Size after, Tensor value) {
  const Size front = max(before, 0);
  const Size length = x.size(axis) + before + after;
  const Tensor grown = concat(
      {expand(value, withSize(x, axis, front)), x, expand(value, withSize(x, axis, max(after, 0)))},
      axis);
  return narrow(grown, axis, front - before, length);
}

/// What `x` was concatenated from, if those have these lengths along `axis`.
std::optional<Tensors> partsIfJoined(Tensor x, int64_t axis, const Shape& lengths) {
  while (const Node* copy = producerIf(x, "Identity")) x = copy->inputs[0];
  const Node* joining = producerIf(x, "Concat");
  const auto isAsLong = [&](Tensor part, Size length) {
    return part.hasRank() && part.size(axis) == length;
  };
  if (joining == nullptr || *joining->find<int64_t>("axis") != axis ||
      !std::ranges::equal(joining->inputs, lengths, isAsLong))
    return std::nullopt;
  return joining->inputs;
}

}  // namespace

Size clampBound(Size bound, Size length) {
  if (provablyNonNegative(bound)) return min(bound, length);
  if (provablyAtMost(bound, -1)) return bound == kMinInt ? 0 : max(bound + length, 0);
  return min(max(wrapIndex(bound, length), 0), length);
}

Tensor slice(Tensor x, int64_t axis, Size start, Size end, Size step) {
  if (!x.hasRank()) {
    needOpset(11, "a slice of a tensor of unknown rank");
    return op("Slice", {x, toTensor(Shape{start}), toTensor(Shape{end}), constant(Ints{axis}),
                        toTensor(Shape{step})});
  }
  axis = wrapAxis(axis, x.rank());
  const Size size = x.size(axis);
  const Size first = clampBound(start, size);
  const Size last = clampBound(end, size);
  if (first == 0 && last == size && step == 1) return x;
  const Size span = provablyAtMost(first, last) ? last - first : max(last - first, 0);
  return emitSlice(x, axis, start, last == size ? kMaxInt : end, step, ceilDiv(span, step));
}

Tensor narrow(Tensor x, int64_t axis, Size start, Size length, Size step) {
  axis = wrapAxis(axis, x.rank());
  if (length == x.size(axis) && step == 1) return x;
  const Size size = x.size(axis);
  const Size reach = start + (length * step);
  const Size end = reach == size ? kMaxInt : reach;
  if (size.known() && start.known() && length.known() && step.known() && step.value() > 0) {
    const Size found = ceilDiv(max(clampBound(end, size) - clampBound(start, size), 0), step);
    requireAs(RefusalKind::Misfit, found == length, "an axis of size ", size, " has no ", length,
              " elements from position ", start, " on");
  }
  return emitSlice(x, axis, start, end, step, length);
}

Tensor select(Tensor x, int64_t axis, Size index) {
  if (!x.hasRank()) {
    needOpset(11, "an index into a tensor of unknown rank");
    return op("Gather", {x, toTensor(index)}, {{"axis", axis}});
  }
  const Size size = x.size(axis);
  if (provablyAtMost(size, index) || provablyAtMost(index, -size - 1)) {
    throw ModelRaises(message("index ", index, " is out of range for an axis of size ", size));
  }
  if (opset() < 11 || (index.known() && size.known())) index = wrapIndex(index, size);
  return op("Gather", {x, toTensor(index)}, {{"axis", wrapAxis(axis, x.rank())}});
}

Tensor flip(Tensor x, const Ints& axes) {
  if (x.rank() == 0) return x;
  for (const int64_t axis : axes) {
    if (provablyAtMost(x.size(axis), 1)) continue;
    x = emitSlice(x, wrapAxis(axis, x.rank()), -1, -kMaxInt, -1, x.size(axis));
  }
  return x;
}

Tensor concat(Tensors parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  if (!std::ranges::all_of(parts, &Tensor::hasRank)) {
    if (axis < 0) needOpset(11, "a negative axis of a tensor of unknown rank");
    return op("Concat", parts, {{"axis", axis}});
  }
  const Tensor first = parts[0];
  axis = wrapAxis(axis, first.rank());
  std::erase_if(parts, [&](Tensor part) { return part.size(axis) == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  Size length = 0;
  for (const Tensor& part : parts) length = length + part.size(axis);
  return shapedOp("Concat", parts, {{"axis", axis}}, withSize(parts[0], axis, length));
}

Tensor stack(Tensors parts, int64_t axis) {
  for (Tensor& part : parts) part = unsqueeze(part, {axis});
  return concat(std::move(parts), axis);
}

Tensors split(Tensor x, int64_t axis, const Shape& lengths) {
  axis = wrapAxis(axis, x.rank());
  if (std::optional<Tensors> parts = partsIfJoined(x, axis, lengths)) {
    for (Tensor& part : *parts) part = assumeShape(part, withSize(x, axis, part.size(axis)));
    return *parts;
  }
  if (lengths.size() > 1 && allKnown(lengths)) {
    std::vector<TensorType::Dims> dims;
    for (const Size& length : lengths) {
      const Shape shape = withSize(x, axis, length);
      dims.emplace_back(shape.begin(), shape.end());
    }
    return multiOp("Split", {x}, {{"axis", axis}, {"split", valuesOf(lengths)}}, lengths.size(),
                   dims);
  }
  Tensors parts;
  Size start = 0;
  for (const Size& length : lengths) {
    parts.push_back(narrow(x, axis, start, length));
    start = start + length;
  }
  return parts;
}

Tensor replaceSlice(Tensor x, int64_t axis, Size start, Tensor part) {
  const Size end = start + part.size(axis);
  const Tensor head = narrow(x, axis, 0, start);
  const Tensor tail = narrow(x, axis, end, x.size(axis) - end);
  return assumeShape(concat({head, part, tail}, axis), x.shape());
}

Tensor pad(Tensor x, const Shape& before, const Shape& after, const Operand& value) {
  Shape amounts = before;
  amounts.insert(amounts.end(), after.begin(), after.end());
  if (std::ranges::count(amounts, 0) == std::ssize(amounts)) return x;
  const Tensor filler = value.tensor(x.dtype());
  Shape shape = x.shape();
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = shape[i] + before.at(i) + after.at(i);

  constexpr int64_t kMostAxes = 5;  // OpenCV's Pad takes no more, and few models need more.
  if (std::ranges::all_of(amounts, provablyNonNegative) && supports("Pad", x.dtype()) &&
      x.rank() <= kMostAxes) {
    if (opset() >= 11) return shapedOp("Pad", {x, toTensor(amounts), filler}, {}, shape);
    if (allKnown(amounts) && filler.isConstant() && represents(DType::Float32, x.dtype())) {
      return shapedOp("Pad", {x}, {{"pads", valuesOf(amounts)}, {"value", knownReals(filler)[0]}},
                      shape);
    }
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = padByConcat(x, axis, before[axis], after[axis], filler);
  }
  return x;
}

Tensor padAxis(Tensor x, int64_t axis, Size before, Size after, const Operand& value) {
  requireAs(RefusalKind::BadAxis, x.rank() > 0, "a 0-d tensor has no axis");
  Shape front(x.rank(), 0);
  Shape back(x.rank(), 0);
  front[wrapAxis(axis, x.rank())] = before;
  back[wrapAxis(axis, x.rank())] = after;
  return pad(x, front, back, value);
}

}  // namespace jit2onnx
