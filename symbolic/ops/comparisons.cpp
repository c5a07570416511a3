// Operators that compare elements, or choose between them.

#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor clamp(Call& call) {
  return clamped(call.tensor("self"), call.optionalTensor("min"), call.optionalTensor("max"));
}

Tensor chooseByCondition(Call& call) {
  return where(cast(call.tensor("condition"), DType::Bool), call.tensor("self"),
               call.tensor("other"));
}

Tensor maskedFill(Call& call) {
  const Tensor x = call.tensor("self");
  return where(cast(call.tensor("mask"), DType::Bool), asTensor(call.value("value"), x.dtype()), x);
}

Tensor isClose(Call& call) {
  const Tensor a = call.tensor("self");
  const Tensor b = call.tensor("other");
  Tensor same = equal(a, b);
  if (call.flag("equal_nan")) same = same | (isNaN(a) & isNaN(b));
  const DType dtype = mathType(floatingType(a.dtype()));
  const Tensor error = abs(cast(a, dtype) - cast(b, dtype));
  const Tensor allowed = abs(cast(b, dtype) * call.scalar("rtol")) + call.scalar("atol");
  return same | (math::isFinite(error) & (error <= allowed));
}

/// `extreme`, or the other operand where one is NaN.
Tensor skippingNaN(Tensor a, Tensor b, Tensor extreme) {
  return isFloating(a.dtype()) ? where(isNaN(a), b, where(isNaN(b), a, extreme)) : extreme;
}

Tensor partsEqual(const Complex& a, const Complex& b) {
  return equal(a.re, b.re) & equal(a.im, b.im);
}
Tensor partsDiffer(const Complex& a, const Complex& b) {
  return notEqual(a.re, b.re) | notEqual(a.im, b.im);
}

}  // namespace

void addComparisons(Registry& rules) {
  const auto add = [&](std::string_view names, Tensor (*function)(Tensor, Tensor)) {
    return addPointwise(
        rules, names,
        [function](Call& call) { return function(call.value(0).tensor(), call.value(1).tensor()); },
        {"self", "other", "values"});
  };
  add("eq", [](Tensor a, Tensor b) {
    return equal(a, b);
  }).takes({complex::binary(partsEqual), quantized::atSameScale()});
  add("ne not_equal", [](Tensor a, Tensor b) {
    return notEqual(a, b);
  }).takes({complex::binary(partsDiffer), quantized::atSameScale()});
  add("lt less", [](Tensor a, Tensor b) { return a < b; }).takes({quantized::atSameScale()});
  add("le less_equal", [](Tensor a, Tensor b) { return a <= b; }).takes({quantized::atSameScale()});
  add("gt greater", [](Tensor a, Tensor b) { return a > b; }).takes({quantized::atSameScale()});
  add("ge greater_equal", [](Tensor a, Tensor b) {
    return a >= b;
  }).takes({quantized::atSameScale()});
  add("maximum max.other max.out", [](Tensor a, Tensor b) {
    return maximum(a, b);
  }).takes({quantized::atSameScale()});
  add("minimum min.other min.out", [](Tensor a, Tensor b) {
    return minimum(a, b);
  }).takes({quantized::atSameScale()});
  add("fmax", [](Tensor a, Tensor b) { return skippingNaN(a, b, maximum(a, b)); });
  add("fmin", [](Tensor a, Tensor b) { return skippingNaN(a, b, minimum(a, b)); });
  add("heaviside",
      [](Tensor x, Tensor atZero) { return where(equal(x, 0), atZero, cast(x > 0, x.dtype())); });

  addPointwise(rules, "isclose", isClose, {"self", "other"});
  addPointwise(rules, "clamp clip clamp_min clamp_max", clamp, {"self", "min", "max"})
      .takes({quantized::atSameScale()});
  addPointwise(rules, "where.self where.self_out where.ScalarSelf where.ScalarOther where.Scalar",
               chooseByCondition, {"self", "other"})
      .takes({complex::joining({"self", "other"})});
  rules.add("aten::masked_fill", maskedFill)
      .contiguous()
      .takes({jagged::elementwise(), complex::linear("value"), quantized::atSameScale()});
}

}  // namespace jit2onnx
