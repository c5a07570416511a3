#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }
Tensor other(Call& call) { return call.tensor("other"); }

/// `x`, times the call's `alpha` if it has one.
Tensor scaled(Call& call, Tensor x) { return call.has("alpha") ? x * call.scalar("alpha") : x; }

Tensor divide(Call& call) {
  if (!call.has("rounding_mode")) {
    const DType common = commonType({call.value("self"), call.value("other")});
    const DType dtype = isFloating(common) ? common : DType::Float32;
    return cast(self(call), dtype) / cast(other(call), dtype);
  }
  if (call.text("rounding_mode") == "floor") return floorDivide(self(call), other(call));
  return trunc(self(call) / other(call));
}

Tensor power(Call& call) { return pow(self(call), call.tensor("exponent")); }

Tensor clamp(Call& call) {
  Tensor x = self(call);
  if (const Tensor low = call.optionalTensor("min")) x = maximum(x, low);
  if (const Tensor high = call.optionalTensor("max")) x = minimum(x, high);
  return x;
}

Tensor maskedFill(Call& call) {
  const Tensor x = self(call);
  return where(cast(call.tensor("mask"), DType::Bool), asTensor(call.value("value"), x.dtype()), x);
}

Tensor bitwise(Call& call, const char* type, Tensor (*onBools)(Tensor, Tensor)) {
  const Tensor x = self(call);
  return x.dtype() == DType::Bool ? onBools(x, other(call)) : op(type, {x, other(call)});
}

}  // namespace

void addBinary(Registry& rules) {
  const auto add = [&](const std::string& name, Symbolic symbolic) -> Rule& {
    return rules.add("aten::" + name, std::move(symbolic)).promote({"self", "other"}).pointwise();
  };
  add("add", [](Call& call) { return self(call) + scaled(call, other(call)); });
  add("sub", [](Call& call) { return self(call) - scaled(call, other(call)); });
  add("rsub", [](Call& call) { return other(call) - scaled(call, self(call)); });
  add("mul", [](Call& call) { return self(call) * other(call); });
  add("div", divide);
  add("floor_divide", [](Call& call) { return floorDivide(self(call), other(call)); });
  add("remainder", [](Call& call) { return remainder(self(call), other(call)); });
  add("fmod", [](Call& call) { return fmod(self(call), other(call)); });
  add("pow", power).promote({"self", "exponent"});
  for (const char* name : {"maximum", "max.other", "max.out"})
    add(name, [](Call& call) { return maximum(self(call), other(call)); });
  for (const char* name : {"minimum", "min.other", "min.out"})
    add(name, [](Call& call) { return minimum(self(call), other(call)); });
  for (const char* name : {"clamp", "clamp_min", "clamp_max"})
    add(name, clamp).promote({"self", "min", "max"});
  add("eq", [](Call& call) { return equal(self(call), other(call)); });
  add("ne", [](Call& call) { return notEqual(self(call), other(call)); });
  add("lt", [](Call& call) { return self(call) < other(call); });
  add("le", [](Call& call) { return self(call) <= other(call); });
  add("gt", [](Call& call) { return self(call) > other(call); });
  add("ge", [](Call& call) { return self(call) >= other(call); });
  add("__and__", [](Call& call) { return bitwise(call, "BitwiseAnd", operator&); });
  add("__or__", [](Call& call) { return bitwise(call, "BitwiseOr", operator|); });
  for (const char* name :
       {"where.self", "where.self_out", "where.ScalarSelf", "where.ScalarOther", "where.Scalar"}) {
    add(name, [](Call& call) {
      return where(cast(call.tensor("condition"), DType::Bool), self(call), other(call));
    });
  }
  rules.add("aten::masked_fill", maskedFill).pointwise();
}

}  // namespace jit2onnx
