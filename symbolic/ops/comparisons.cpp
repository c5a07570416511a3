// Operators that compare elements, or choose between them.

#include "symbolic/build/elementary.h"
#include "symbolic/build/pointwise.h"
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

}  // namespace

void addComparisons(Registry& rules) {
  const auto add = [&](std::string_view names, Tensor (*function)(Tensor, Tensor)) {
    addPointwise(
        rules, names,
        [function](Call& call) { return function(call.value(0).tensor(), call.value(1).tensor()); },
        {"self", "other", "values"});
  };
  add("eq", [](Tensor a, Tensor b) { return equal(a, b); });
  add("ne not_equal", [](Tensor a, Tensor b) { return notEqual(a, b); });
  add("lt less", [](Tensor a, Tensor b) { return a < b; });
  add("le less_equal", [](Tensor a, Tensor b) { return a <= b; });
  add("gt greater", [](Tensor a, Tensor b) { return a > b; });
  add("ge greater_equal", [](Tensor a, Tensor b) { return a >= b; });
  add("maximum max.other max.out", [](Tensor a, Tensor b) { return maximum(a, b); });
  add("minimum min.other min.out", [](Tensor a, Tensor b) { return minimum(a, b); });
  add("fmax", [](Tensor a, Tensor b) { return skippingNaN(a, b, maximum(a, b)); });
  add("fmin", [](Tensor a, Tensor b) { return skippingNaN(a, b, minimum(a, b)); });
  add("heaviside",
      [](Tensor x, Tensor atZero) { return where(equal(x, 0), atZero, cast(x > 0, x.dtype())); });

  addPointwise(rules, "isclose", isClose, {"self", "other"});
  addPointwise(rules, "clamp clip clamp_min clamp_max", clamp, {"self", "min", "max"});
  addPointwise(rules, "where.self where.self_out where.ScalarSelf where.ScalarOther where.Scalar",
               chooseByCondition, {"self", "other"});
  addPointwise(rules, "masked_fill", maskedFill);
}

}  // namespace jit2onnx
