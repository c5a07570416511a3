// Arithmetic on two or three tensors.

#include "symbolic/algorithms/complex_math.h"
#include "symbolic/algorithms/elementary.h"
#include "symbolic/emit/wide_floats.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }
Tensor other(Call& call) { return call.tensor("other"); }

/// `combine(first, alpha * second)`, of the arguments with these names.
Symbolic withAlpha(const char* first, const char* second, const BinaryFunction& combine) {
  return [=](Call& call) {
    const Tensor a = call.tensor(first);
    const Tensor b = call.tensor(second);
    if (!call.has("alpha") || call.scalar("alpha").is(1)) return combine(a, b);
    return cast(combine(inMathType(a), inMathType(b) * call.scalar("alpha")), a.dtype());
  };
}

/// Whether `operand` is a single number that PyTorch keeps in float32 beside a half tensor.
bool staysWide(const Value& operand, DType dtype) {
  const auto* tensor = operand.as<Tensor>();
  return isHalf(dtype) && (tensor == nullptr ||
                           (tensor->dtype() != dtype && tensor->hasRank() && tensor->numel() == 1));
}

/// Whether a half type holds the number with no more than its usual rounding.
bool fitsHalf(const Value& number) {
  const Scalar value = number.scalar();
  if (!value.known()) return false;
  const double size = std::abs(value.real());
  return size == 0 || (size >= 0x1p-14 && size <= 65504);
}

/// A product or quotient of `self` and `other`, as `dtype`.
Tensor scaledBy(Call& call, DType dtype, bool roundsToWhole, const BinaryFunction& function) {
  const Tensor x = asTensor(call.value("self"), dtype);
  const Value& y = call.value("other");
  if (staysWide(y, dtype) && (roundsToWhole || !fitsHalf(y))) {
    return cast(function(inMathType(x), asTensor(y, DType::Float32)), dtype);
  }
  return function(x, asTensor(y, dtype));
}

DType operandType(Call& call) { return commonType({call.value("self"), call.value("other")}); }

Tensor multiply(Call& call) { return scaledBy(call, operandType(call), false, std::multiplies()); }
Tensor divideDown(Call& call) { return scaledBy(call, operandType(call), true, floorDivide); }

Tensor divide(Call& call) {
  if (!call.has("rounding_mode")) {
    return scaledBy(call, floatingType(operandType(call)), false, std::divides());
  }
  const std::string& mode = call.text("rounding_mode");
  if (mode == "floor") return divideDown(call);
  require(mode == "trunc", "'", mode, "' is not a rounding mode");
  return scaledBy(call, operandType(call), true, [](Tensor x, Tensor y) { return trunc(x / y); });
}

Tensor power(Call& call, DType dtype) {
  const Tensor x = asTensor(call.value("self"), dtype);
  const Value& exponent = call.value("exponent");
  // PyTorch takes these as roots, which differ from the power at minus infinity.
  if (const auto* number = exponent.as<Scalar>(); number != nullptr && !isHalf(dtype)) {
    if (number->is(0.5)) return sqrt(x);
    if (number->is(-0.5)) return op("Reciprocal", {sqrt(x)});
  }
  return pow(x, asTensor(exponent, dtype));
}

Tensor addScaledTerm(Call& call, const BinaryFunction& term) {
  const Tensor scaledFirst = inMathType(call.tensor("tensor1")) * call.scalar("value");
  return cast(inMathType(self(call)) + term(scaledFirst, inMathType(call.tensor("tensor2"))),
              self(call).dtype());
}

Tensor lerp(Call& call) {
  const Tensor start = inMathType(self(call));
  const Tensor end = inMathType(call.tensor("end"));
  const Tensor weight = asTensor(call.value("weight"), start.dtype());
  // Measuring from the nearer end makes the weights 0 and 1 exact.
  const Tensor fromStart = start + (weight * (end - start));
  const Tensor fromEnd = end - ((1 - weight) * (end - start));
  if (weight.isConstant() && weight.rank() == 0) {
    return cast(std::abs(knownReals(weight)[0]) < 0.5 ? fromStart : fromEnd, self(call).dtype());
  }
  return cast(where(abs(weight) < 0.5, fromStart, fromEnd), self(call).dtype());
}

/// `log(base ** a + base ** b)` to that base.
Tensor logAddExp(Tensor a, Tensor b, double logOfBase) {
  const Tensor gap = where(equal(a, b), 0, abs(a - b));  // Equal infinities have no gap either.
  return maximum(a, b) + (math::softplus(gap * -logOfBase) / logOfBase);
}

/// `x * logarithm`, in which zero times anything is zero unless `y` is NaN.
Tensor timesLogarithm(Tensor x, Tensor y, Tensor logarithm) {
  return where(equal(x, 0) & ~isNaN(y), 0, x * logarithm);
}

void addBasicArithmetic(Registry& rules) {
  const auto add = [&](std::string_view names, const Symbolic& symbolic) {
    return addPointwise(rules, names, symbolic, {"self", "other"});
  };
  add("add", withAlpha("self", "other", std::plus())).takes({complex::joining({"other"})});
  add("sub subtract", withAlpha("self", "other", std::minus()))
      .takes({complex::joining({"other"})});
  add("rsub", withAlpha("other", "self", std::minus())).takes({complex::joining({"other"})});
  add("remainder", [](Call& call) { return remainder(self(call), other(call)); });
  add("fmod", [](Call& call) { return fmod(self(call), other(call)); });
  addPointwise(rules, "mul multiply", multiply).takes({complex::binary(operator*)});
  addPointwise(rules, "div divide true_divide", divide).takes({complex::binary(operator/)});
  addPointwise(rules, "floor_divide", divideDown);
  addPointwise(rules, "pow", [](Call& call) {
    return power(call, commonType({call.value("self"), call.value("exponent")}));
  }).takes({complex::power()});
  addPointwise(rules, "float_power", [](Call& call) {
    needFloat64("powers beyond the range of float32");
    return power(call, DType::Float64);
  });
}

}  // namespace

void addBinary(Registry& rules) {
  addBasicArithmetic(rules);
  const std::vector<std::string> terms = {"self", "tensor1", "tensor2"};
  addPointwise(
      rules, "addcmul", [](Call& call) { return addScaledTerm(call, std::multiplies()); }, terms);
  addPointwise(
      rules, "addcdiv", [](Call& call) { return addScaledTerm(call, std::divides()); }, terms);
  addPointwise(rules, "lerp", lerp, {"self", "end"});

  const auto add = [&](std::string_view names, Tensor (*function)(Tensor, Tensor)) {
    addFloatingBinary(rules, names, function);
  };
  add("atan2 arctan2", math::atan2);
  add("hypot", math::hypot);
  add("copysign", [](Tensor x, Tensor y) { return math::negatedWhere(math::signBit(y), abs(x)); });
  add("logaddexp", [](Tensor a, Tensor b) { return logAddExp(a, b, 1); });
  add("logaddexp2", [](Tensor a, Tensor b) { return logAddExp(a, b, std::numbers::ln2); });
  add("xlogy special_xlogy", [](Tensor x, Tensor y) { return timesLogarithm(x, y, log(y)); });
  add("special_xlog1py", [](Tensor x, Tensor y) { return timesLogarithm(x, y, math::log1p(y)); });
}

}  // namespace jit2onnx
