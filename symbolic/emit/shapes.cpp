#include "symbolic/emit/shapes.h"

#include <algorithm>
#include <numeric>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// The tensor at the start of a run of reshapes, which has the same elements in the same order.
Tensor beforeReshapes(Tensor x) {
  while (!x.isConstant()) {
    const Node* node = x.info().producer;
    const bool reshapes = node != nullptr && (node->type == "Reshape" || node->type == "Squeeze" ||
                                              node->type == "Unsqueeze");
    if (!reshapes || !node->inputs[0].hasRank()) break;
    x = node->inputs[0];
  }
  return x;
}

/// Reshapes to run-time sizes in which 0 means 0. By default, ONNX reads 0 as "keep this axis".
Tensor reshapeExactly(Tensor x, Tensor sizes, const TensorType::Dims& dims) {
  if (opset() >= 14) return multiOp("Reshape", {x, sizes}, {{"allowzero", 1}}, 1, {dims})[0];
  // Make every axis of an empty tensor empty, so that keeping an axis gives 0 too.
  const Size count = elementCount(x);
  Shape column(dims.size(), 1);
  column[0] = -1;
  const Tensor target = toTensor(column);
  column[0] = count;
  x = shapedOp("Reshape", {x, target}, {}, column);
  std::fill(column.begin() + 1, column.end(), min(count, 1));
  return multiOp("Reshape", {expand(x, column), sizes}, {}, 1, {dims})[0];
}

/// With `inferred`, no other size is 0, for PyTorch would have raised.
Tensor emitReshape(Tensor x, const Shape& shape, std::optional<size_t> inferred) {
  if (x.hasRank() && x.shape() == shape) return x;
  x = beforeReshapes(x);
  if (x.hasRank() && x.shape() == shape) return x;
  if (std::ranges::count(shape, 0) > 0) return full(shape, 0, x.dtype());

  // Spell as much as possible with ONNX's 0 and -1, so that the target is a constant.
  Shape target = shape;
  std::vector<size_t> computed;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].known()) continue;
    if (x.hasRank() && i < x.shape().size() && x.shape()[i] == shape[i]) {
      target[i] = 0;
    } else {
      computed.push_back(i);
    }
  }
  if (!inferred && computed.size() == 1) {
    Shape others = shape;
    others[computed[0]] = 1;
    if (std::ranges::all_of(others, provablyPositive)) inferred = computed[0];
  }
  if (inferred && std::ranges::count(computed, *inferred) > 0) target[*inferred] = -1;
  const auto isPositive = [&](size_t i) { return provablyPositive(shape[i]); };
  if (inferred || std::ranges::all_of(computed, isPositive)) {
    return shapedOp("Reshape", {x, toTensor(target)}, {}, shape);
  }
  return reshapeExactly(x, toTensor(shape), {shape.begin(), shape.end()});
}

/// The size that -1 stands for. Equal factors cancel first, which keeps the expression simple.
Size missingSize(Tensor x, const Shape& others) {
  Shape available = x.hasRank() ? x.shape() : Shape{elementCount(x)};
  Size divisor = 1;
  for (const Size& size : others) {
    const auto same = std::ranges::find(available, size);
    if (same != available.end() && size != 0) {
      available.erase(same);
    } else {
      divisor = divisor * size;
    }
  }
  return floorDiv(product(available), divisor);
}

Ints sortedAxes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = wrapAxis(axis, rank);
  std::ranges::sort(axes);
  requireAs(RefusalKind::Misfit, std::ranges::adjacent_find(axes) == axes.end(),
            "an axis is named twice");
  return axes;
}

}  // namespace

Tensor reshape(Tensor x, const Shape& shape) { return emitReshape(x, shape, std::nullopt); }

Tensor reshapeInferring(Tensor x, Shape shape) {
  const auto wildcard = std::ranges::find(shape, -1);
  if (wildcard != shape.end()) {
    *wildcard = 1;
    *wildcard = missingSize(x, shape);
  }
  if (x.hasRank() && x.numel().known() && allKnown(shape) && product(shape) != x.numel()) {
    throw ModelRaises(message("shape ", shape, " is invalid for a tensor of shape ", x.shape()));
  }
  if (wildcard != shape.end()) return emitReshape(x, shape, wildcard - shape.begin());
  if (std::ranges::all_of(shape, provablyNonNegative)) return reshape(x, shape);
  TensorType::Dims dims;
  for (const Size& size : shape) {
    dims.push_back(provablyNonNegative(size) ? std::optional(size) : std::nullopt);
  }
  return reshapeExactly(x, toTensor(shape), dims);
}

Tensor reshapeLike(Tensor x, Tensor like) {
  if (like.hasRank()) return reshape(x, like.shape());
  return op("Reshape", {x, shapeOf(like)}, {{"allowzero", 1}});
}

Tensor flatten(Tensor x, int64_t first, int64_t last) {
  if ((first == 0 && last == -1) || x.rank() == 0) return reshape(x, {elementCount(x)});
  Shape shape = x.shape();
  const auto begin = shape.begin() + wrapAxis(first, x.rank());
  const auto end = shape.begin() + wrapAxis(last, x.rank()) + 1;
  require(begin < end, "the first axis to flatten comes after the last");
  *begin = product({begin, end});
  shape.erase(begin + 1, end);
  if (shape.size() == 2 && x.rank() > 2 && !shape[1].known() && shape[0] == x.size(0)) {
    return shapedOp("Flatten", {x}, {{"axis", 1}}, shape);
  }
  return reshape(x, shape);
}

Tensor unflatten(Tensor x, int64_t axis, const Shape& sizes) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + wrapAxis(axis, x.rank())), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

Tensor unsqueeze(Tensor x, Ints axes) {
  if (axes.empty()) return x;
  if (!x.hasRank()) {
    if (std::ranges::min(axes) < 0) needOpset(11, "a negative axis of a tensor of unknown rank");
    return op("Unsqueeze", {x}, {{"axes", axes}});
  }
  axes = sortedAxes(axes, x.rank() + std::ssize(axes));
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  if (beforeReshapes(x).shape() == shape) return beforeReshapes(x);
  if (const Node* earlier = producerIf(x, "Unsqueeze"); earlier != nullptr && !x.isConstant()) {
    const auto* spelled = earlier->find<Ints>("axes");
    Ints merged = spelled != nullptr ? *spelled : knownIntegers(earlier->inputs[1]);
    for (const int64_t axis : axes) {
      for (int64_t& old : merged) old += old >= axis ? 1 : 0;
      merged.push_back(axis);
    }
    return unsqueeze(earlier->inputs[0], merged);
  }
  return shapedOp("Unsqueeze", {x}, {{"axes", axes}}, shape);
}

Tensor squeeze(Tensor x, Ints axes) {
  if (axes.empty()) return x;
  axes = sortedAxes(axes, x.rank());
  Shape shape = x.shape();
  for (size_t i = axes.size(); i-- > 0;) shape.erase(shape.begin() + axes[i]);
  if (beforeReshapes(x).shape() == shape) return beforeReshapes(x);
  return shapedOp("Squeeze", {x}, {{"axes", axes}}, shape);
}

Tensor withRank(Tensor x, int64_t rank) { return unsqueeze(x, axisRange(0, rank - x.rank())); }

Tensor alongAxis(Tensor vector, int64_t axis, int64_t rank) {
  return unsqueeze(vector, axisRange(1, rank - wrapAxis(axis, rank)));
}

Tensor permute(Tensor x, Ints order) {
  requireAs(RefusalKind::Misfit, std::ssize(order) == x.rank(),
            "the permutation does not fit a tensor of rank ", x.rank());
  for (int64_t& axis : order) axis = wrapAxis(axis, x.rank());
  if (const Node* earlier = producerIf(x, "Transpose")) {
    for (int64_t& axis : order) axis = (*earlier->find<Ints>("perm"))[axis];
    x = earlier->inputs[0];
  }
  return std::ranges::is_sorted(order) ? x : op("Transpose", {x}, {{"perm", order}});
}

Tensor transpose(Tensor x, int64_t a, int64_t b) {
  if (x.rank() == 0) return x;
  Ints order = axisRange(0, x.rank());
  std::swap(order[wrapAxis(a, x.rank())], order[wrapAxis(b, x.rank())]);
  return permute(x, order);
}

Tensor moveAxis(Tensor x, int64_t from, int64_t to) {
  if (x.rank() == 0) return x;
  from = wrapAxis(from, x.rank());
  Ints order = axisRange(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + wrapAxis(to, x.rank()), from);
  return permute(x, order);
}

Ints inversePermutation(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i)
    inverse[wrapAxis(order[i], std::ssize(order))] = i;
  return inverse;
}

Ints axisRange(int64_t first, int64_t end) {
  Ints axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Tensor expand(Tensor x, const Shape& shape) {
  if (!x.hasRank()) return shapedOp("Expand", {x, toTensor(shape)}, {}, shape);
  const int64_t lead = std::ssize(shape) - x.rank();
  requireAs(RefusalKind::Misfit, lead >= 0, "a tensor of shape ", x.shape(),
            " does not broadcast to ", shape);
  Shape target = shape;
  for (int64_t i = 0; i < x.rank(); ++i) {
    // ONNX Runtime drops an Expand that makes no axis longer.
    if (x.size(i) == 1 && shape[lead + i] == 0) x = slice(x, i, 0, 0);
    const Size size = x.shape()[i];
    const bool clashes =
        size.known() && size != 1 && shape[lead + i].known() && size != shape[lead + i];
    requireAs(RefusalKind::Misfit, !clashes, "a tensor of shape ", x.shape(),
              " does not broadcast to ", shape);
    if (size == shape[lead + i] || (size.known() && size != 1 && !shape[lead + i].known())) {
      target[lead + i] = 1;
    }
  }
  if (std::ranges::count(target, 1) == std::ssize(target)) {
    return assumeShape(withRank(x, std::ssize(shape)), shape);
  }
  if (std::ranges::count(target, 0) > 0 && hasFault(Fault::EmptyOperandDropped))
    return full(shape, 0, x.dtype());
  return shapedOp("Expand", {x, toTensor(target)}, {}, shape);
}

Tensor expandLike(Tensor x, Tensor like) {
  return like.hasRank() ? expand(x, like.shape()) : op("Expand", {x, shapeOf(like)});
}

Tensor tile(Tensor x, const Shape& counts) {
  if (std::ranges::count(counts, 1) == std::ssize(counts)) return x;
  Shape shape = x.shape();
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = shape[i] * counts.at(i);
  return shapedOp("Tile", {x, toTensor(counts)}, {}, shape);
}

Tensor full(const Shape& shape, const Scalar& value, DType dtype) {
  const Tensor element = value.tensor(dtype);
  if (shape.empty()) return element;
  return shapedOp("Expand", {element, toTensor(shape)}, {}, shape);
}

Tensor fullLike(Tensor like, const Scalar& value, DType dtype) {
  return like.hasRank() ? full(like.shape(), value, dtype) : expandLike(value.tensor(dtype), like);
}

Tensor arange(Size count) {
  if (count.known() && count.value() <= kSmallConstantBytes / 8) {
    return constant(axisRange(0, count.value()));
  }
  if (opset() < 11) {
    return squeeze(shapedOp("NonZero", {full({count}, 1, DType::Bool)}, {}, {1, count}), {0});
  }
  return shapedOp("Range", {toTensor(Size(0)), toTensor(count), toTensor(Size(1))}, {}, {count});
}

}  // namespace jit2onnx
