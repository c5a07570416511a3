// Pointwise operators of one tensor: signs, rounding, tests and the elementary functions.

#include "symbolic/algorithms/complex_math.h"
#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using std::numbers::pi;

Tensor roundToDecimals(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t decimals = call.has("decimals") ? call.integer("decimals") : 0;
  if (decimals == 0) return round(x);
  require(isFloating(x.dtype()), "it takes 'decimals' only for floating tensors");
  const double scale = std::pow(10.0, std::abs(decimals));
  const Tensor wide = inMathType(x);
  return cast(decimals > 0 ? round(wide * scale) / scale : round(wide / scale) * scale, x.dtype());
}

double largestFinite(DType dtype) {
  if (dtype == DType::Float16) return 65504;
  if (dtype == DType::BFloat16) return 0x1.fep127;
  return dtype == DType::Float32 ? std::numeric_limits<float>::max()
                                 : std::numeric_limits<double>::max();
}

Tensor nanToNum(Call& call) {
  const Tensor x = call.tensor("self");
  call.ignore({"nan", "posinf", "neginf"});
  if (!isFloating(x.dtype())) return x;
  const auto replacement = [&](const char* argument, double otherwise) {
    return call.has(argument) ? call.scalar(argument) : Scalar(otherwise);
  };
  const double largest = largestFinite(x.dtype());
  Tensor y = where(isNaN(x), replacement("nan", 0), x);
  y = where(equal(x, kInfinity), replacement("posinf", largest), y);
  return where(equal(x, -kInfinity), replacement("neginf", -largest), y);
}

Tensor logit(Call& call) {
  const DType dtype = floatingType(call.tensor("self").dtype());
  Tensor x = cast(call.tensor("self"), mathType(dtype));
  if (call.has("eps")) {
    const Tensor low = call.scalar("eps").tensor(x.dtype());
    // A negative `eps` stands for none.
    x = where(low < 0, x, where(x < low, low, where(x > 1 - low, 1 - low, x)));
  }
  return cast(log(x / (1 - x)), dtype);
}

Tensor square(Tensor x) {
  if (x.dtype() == DType::Bool) return cast(x, DType::Int64);
  return x * x;
}

void addExactFunctions(Registry& rules) {
  const auto add = [&](std::string_view names, Tensor (*function)(Tensor)) {
    return addPointwise(rules, names,
                        [function](Call& call) { return function(call.tensor("self")); });
  };
  add("neg negative", [](Tensor x) { return -x; }).takes({complex::linear()});
  add("abs absolute", abs).takes({complex::unary(magnitude)});
  add("sign", signOf);
  add("sgn", signOf).takes({complex::unary(complexSign)});
  add("square", square).takes({complex::unary([](const Complex& z) { return z * z; })});
  add("floor", floor);
  add("ceil", ceil);
  add("trunc fix", trunc);
  add("frac", [](Tensor x) { return x - trunc(x); });
  add("signbit", math::signBit);
  add("isnan", isNaN).takes({complex::unary([](const Complex& z) {
    return isNaN(z.re) | isNaN(z.im);
  })});
  add("isinf", isInf).takes({complex::unary([](const Complex& z) {
    return isInf(z.re) | isInf(z.im);
  })});
  add("isfinite", math::isFinite).takes({complex::unary([](const Complex& z) {
    return math::isFinite(z.re) & math::isFinite(z.im);
  })});
  add("isposinf", [](Tensor x) { return isFloating(x.dtype()) ? equal(x, kInfinity) : isInf(x); });
  add("isneginf", [](Tensor x) { return isFloating(x.dtype()) ? equal(x, -kInfinity) : isInf(x); });
  addPointwise(rules, "round special_round", roundToDecimals);
  addPointwise(rules, "nan_to_num", nanToNum);
}

Tensor floatingSelf(Call& call) {
  return cast(call.tensor("self"), floatingType(call.tensor("self").dtype()));
}

/// A function that is one ONNX operator where the target has it, which then takes float16 as it is.
RuleGroup addElementary(Registry& rules, std::string_view names, const char* type,
                        Tensor (*formula)(Tensor) = nullptr) {
  return addPointwise(rules, names, [=](Call& call) {
    const Tensor x = floatingSelf(call);
    return formula == nullptr || supports(type, x.dtype()) ? op(type, {x}) : formula(x);
  });
}

void addFloatingFunctions(Registry& rules) {
  addElementary(rules, "sqrt", "Sqrt").takes({complex::unary(complexSqrt)});
  addElementary(rules, "exp", "Exp").takes({complex::unary(complexExp)});
  addElementary(rules, "log", "Log").takes({complex::unary(complexLog)});
  addElementary(rules, "reciprocal", "Reciprocal").takes({complex::unary(complexReciprocal)});
  addElementary(rules, "sin", "Sin").takes({complex::unary(complexSin)});
  addElementary(rules, "tanh", "Tanh").takes({quantized::inSignedRange()});
  addElementary(rules, "cos", "Cos", math::cos).takes({complex::unary(complexCos)});
  addElementary(rules, "tan", "Tan", math::tan);
  addElementary(rules, "asin arcsin", "Asin", math::asin);
  addElementary(rules, "acos arccos", "Acos", math::acos);
  addElementary(rules, "atan arctan", "Atan", math::atan);
  addElementary(rules, "sinh", "Sinh", math::sinh);
  addElementary(rules, "cosh", "Cosh", math::cosh);
  addElementary(rules, "asinh arcsinh", "Asinh", math::asinh);
  addElementary(rules, "acosh arccosh", "Acosh", math::acosh);
  addElementary(rules, "atanh arctanh", "Atanh", math::atanh);

  const auto add = [&](std::string_view names, Tensor (*function)(Tensor)) {
    return addFloatingUnary(rules, names, function);
  };
  add("rsqrt", [](Tensor x) { return op("Reciprocal", {sqrt(x)}); });
  add("exp2 special_exp2", [](Tensor x) { return pow(2, x); });
  add("expm1 special_expm1", math::expm1);
  add("log1p special_log1p", math::log1p);
  // In float64, so that a power of the base gives a whole number, which `floor` may follow.
  add("log2", [](Tensor x) { return log(cast(x, DType::Float64)) / std::numbers::ln2; });
  add("log10", [](Tensor x) { return log(cast(x, DType::Float64)) / std::numbers::ln10; });
  add("deg2rad", [](Tensor x) { return x * (pi / 180); });
  add("rad2deg", [](Tensor x) { return x * (180 / pi); });
  add("sinc special_sinc",
      [](Tensor x) { return where(equal(x, 0), 1, math::sin(x * pi) / (x * pi)); });
  add("angle", [](Tensor x) {
    return where(isNaN(x), x, cast(x < 0, x.dtype()) * pi);
  }).takes({complex::unary(phase)});
  addPointwise(rules, "sigmoid special_expit", [](Call& call) {
    return math::sigmoid(floatingSelf(call));
  }).takes({quantized::inUnitRange()});
  addPointwise(rules, "logit special_logit", logit);
}

}  // namespace

void addUnary(Registry& rules) {
  addExactFunctions(rules);
  addFloatingFunctions(rules);
}

}  // namespace jit2onnx
