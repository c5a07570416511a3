// Differences and integrals of sampled functions.

#include "symbolic/algorithms/half_precision.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor withoutFirst(Tensor x, int64_t axis) {
  const Size length = x.size(axis);
  return narrow(x, axis, min(length, 1), max(length - 1, 0));
}

Tensor withoutLast(Tensor x, int64_t axis) { return narrow(x, axis, 0, max(x.size(axis) - 1, 0)); }

Tensor differences(Tensor x, int64_t axis) {
  const Tensor later = withoutFirst(x, axis);
  const Tensor earlier = withoutLast(x, axis);
  return x.dtype() == DType::Bool ? later ^ earlier : later - earlier;
}

Tensor toFloat(Tensor x) { return isFloating(x.dtype()) ? x : cast(x, DType::Float32); }

Tensor diff(Call& call) {
  call.ignore({"prepend", "append"});
  Tensor x = call.tensor("self");
  const int64_t axis = call.axis("dim", x.rank());
  const int64_t order = call.integer("n");
  if (order == 0) return x;
  Tensors parts = {call.optionalTensor("prepend"), x, call.optionalTensor("append")};
  std::erase_if(parts, [](Tensor part) { return !part; });
  const DType dtype = commonType({parts});
  for (Tensor& part : parts) part = cast(part, dtype);
  x = concat(parts, axis);
  for (int64_t i = 0; i < order && x.size(axis) != 0; ++i) x = differences(x, axis);
  return x;
}

/// Twice the area of each trapezoid, given the sample points.
Tensor doubledAreas(Tensor y, Tensor x, int64_t axis) {
  x = withRank(x.rank() == 1 ? alongAxis(x, axis, y.rank()) : x, y.rank());
  const Tensor heights = withoutLast(y, axis) + withoutFirst(y, axis);
  const Tensor widths = differences(x, axis);
  const DType dtype = commonType({heights, widths});
  return cast(cast(heights, dtype) * cast(widths, dtype), totalType(dtype));
}

Tensor trapezoid(Call& call) {
  const Tensor y = call.tensor("y");
  const int64_t axis = call.axis("dim", y.rank());
  if (y.size(axis) == 0) {
    call.ignore({"x", "dx"});
    return sum(y, {axis});
  }
  if (call.has("x")) return toFloat(sum(doubledAreas(y, call.tensor("x"), axis), {axis})) / 2;
  const Tensor ends = sum(slice(y, axis, 0, 1) + slice(y, axis, -1), {axis});
  const Tensor total = sum(cast(y, totalType(y.dtype())), {axis});
  return (toFloat(total) - (toFloat(ends) * 0.5)) * call.scalar("dx");
}

Tensor cumulativeTrapezoid(Call& call) {
  const Tensor y = call.tensor("y");
  const int64_t axis = call.axis("dim", y.rank());
  if (call.has("x")) {
    return toFloat(cumulativeSum(doubledAreas(y, call.tensor("x"), axis), axis)) / 2;
  }
  const Tensor heights = toFloat(withoutLast(y, axis) + withoutFirst(y, axis));
  return cumulativeSum(heights * call.scalar("dx") / 2, axis);
}

/// The derivative along `axis`, from the parabola through each sample and its neighbours.
/// `steps` holds the distances between neighbours, along that axis.
Tensor derivative(Tensor y, Tensor steps, int64_t axis, int64_t edgeOrder) {
  const auto first = [&](Tensor x) { return slice(x, axis, 0, 1); };
  const auto last = [&](Tensor x) { return slice(x, axis, -1); };
  const Tensor slopes = differences(y, axis) / steps;
  const Tensor before = withoutLast(steps, axis);
  const Tensor after = withoutFirst(steps, axis);
  const Tensor inner =
      ((withoutLast(slopes, axis) * after) + (withoutFirst(slopes, axis) * before)) /
      (before + after);
  Tensor front = first(slopes);
  Tensor back = last(slopes);
  if (edgeOrder == 2) {
    // On a parabola, the slope of a chord is the mean of the derivatives at its ends.
    front = (front * 2) - first(inner);
    back = (back * 2) - last(inner);
  }
  return assumeShape(concat({front, inner, back}, axis), y.shape());
}

/// The same for a constant step, where a sample plays no part in its own derivative.
Tensor evenDerivative(Tensor y, const Scalar& step, int64_t axis, int64_t edgeOrder) {
  const auto at = [&](int64_t i) { return slice(y, axis, i, i == -1 ? kMaxInt : i + 1); };
  const Tensor inner = (slice(y, axis, 2) - slice(y, axis, 0, -2)) / 2;
  const Tensor front = edgeOrder == 1 ? at(1) - at(0) : (at(1) * 2) - (at(0) * 1.5) - (at(2) / 2);
  const Tensor back =
      edgeOrder == 1 ? at(-1) - at(-2) : (at(-1) * 1.5) - (at(-2) * 2) + (at(-3) / 2);
  return assumeShape(concat({front, inner, back}, axis), y.shape()) / step;
}

Value gradient(Call& call) {
  const Tensor y = call.tensor("self");
  require(!isUnsigned(y.dtype()), "it does not take ", y.dtype());
  const Ints axes = call.has("dim") ? call.integers("dim") : allAxes(y);
  const int64_t edgeOrder = call.integer("edge_order");
  const Value spacing = call.has("spacing") ? call.value("spacing") : Value(1);
  requireAs(RefusalKind::Misfit,
            spacing.items() == nullptr || spacing.items()->size() == axes.size(),
            "it needs one spacing for each axis");
  Tensors results;
  for (const int64_t axis : axes) {
    const Value& own = spacing.items() != nullptr ? spacing.items()->at(results.size()) : spacing;
    if (const auto* points = own.as<Tensor>()) {
      const Tensor steps =
          withRank(alongAxis(toFloat(differences(*points, 0)), axis, y.rank()), y.rank());
      const DType dtype = commonType({y, steps});
      results.push_back(derivative(cast(y, dtype), cast(steps, dtype), axis, edgeOrder));
    } else {
      results.push_back(evenDerivative(toFloat(y), own.scalar(), axis, edgeOrder));
    }
  }
  return results;
}

}  // namespace

void addCalculus(Registry& rules) {
  rules.add("aten::diff", diff);
  rules.add("aten::trapezoid", trapezoid);
  rules.add("aten::trapz", trapezoid);
  rules.add("aten::cumulative_trapezoid", cumulativeTrapezoid);
  rules.add("aten::gradient", roundedOnce(gradient));
}

}  // namespace jit2onnx
