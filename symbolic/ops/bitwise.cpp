// Logic, and operators on the digits of integers and floating-point numbers.

#include "symbolic/algorithms/bits.h"
#include "symbolic/algorithms/elementary.h"
#include "symbolic/emit/wide_floats.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Euclid's algorithm.
Tensor greatestCommonDivisor(Tensor a, Tensor b) {
  const Tensors last = repeatWhileAny(
      {abs(asInt64(a)), abs(asInt64(b))},
      [](Size, const Tensors& pair) { return notEqual(pair[1], 0); },
      [](Size, const Tensors& pair) -> Tensors {
        const Tensor done = equal(pair[1], 0);
        return {where(done, pair[0], pair[1]), fmod(pair[0], where(done, 1, pair[1]))};
      });
  return cast(last[0], a.dtype());
}

Tensor leastCommonMultiple(Tensor a, Tensor b) {
  const Tensor divisor = greatestCommonDivisor(a, b);
  return abs(a / where(equal(divisor, 0), 1, divisor) * b);
}

/// `x * 2 ** exponent` for float64, in steps, as the power alone may be out of range.
Tensor timesPowerOfTwo(Tensor x, Tensor exponent) {
  exponent = minimum(maximum(exponent, -2200), 2200);
  const Tensor third = floor(exponent / 3);
  return x * pow(2, third) * pow(2, third) * pow(2, exponent - (third * 2));
}

/// The whole number `e` for which `2 ** (e - 1) <= abs(x) < 2 ** e`, or 0 if there is none.
Tensor binaryExponent(Tensor x) {
  needFloat64("a float's exact exponent");
  const Tensor size = where(math::isFinite(x) & notEqual(x, 0), abs(x), 0.5);
  const Tensor nearest = floor((log(size) / std::numbers::ln2) + 0.5);
  return nearest + cast(timesPowerOfTwo(size, -nearest) >= 1, x.dtype());
}

Value frexp(Call& call) {
  const Tensor x = cast(call.tensor("self"), DType::Float64);
  const Tensor exponent = binaryExponent(x);
  return tuple({cast(timesPowerOfTwo(x, -exponent), call.tensor("self").dtype()),
                cast(exponent, DType::Int32)});
}

/// In float16 it leaves the range as PyTorch's does, even where a runtime computes in float32.
Tensor powerOfTwo(Tensor exponent) {
  const Tensor power = pow(2, exponent);
  if (exponent.dtype() != DType::Float16) return power;
  return where(exponent >= 16, kInfinity, where(exponent <= -25, 0, power));
}

Tensor ldexp(Call& call) {
  const Tensor x = call.tensor("self");
  const Tensor exponent = call.tensor("other");
  if (isFloating(x.dtype()) && !isFloating(exponent.dtype())) {
    return cast(timesPowerOfTwo(cast(x, DType::Float64), cast(exponent, DType::Float64)),
                x.dtype());
  }
  const Value two = isFloating(x.dtype()) && x.dtype() != DType::Float32
                        ? Value(constant(2, x.dtype()))
                        : Value(2.0);
  const Tensor factor = powerOfTwo(cast(exponent, commonType({two, exponent})));
  const DType dtype = commonType({x, factor});
  return cast(x, dtype) * cast(factor, dtype);
}

struct FloatFormat {
  int digits;
  int lowestExponent;  // Of the smallest normal number, as binaryExponent counts.
  int highestExponent;
};

FloatFormat formatOf(DType dtype) {
  if (dtype == DType::Float16) return {11, -13, 16};
  if (dtype == DType::BFloat16) return {8, -125, 128};
  return dtype == DType::Float32 ? FloatFormat{24, -125, 128} : FloatFormat{53, -1021, 1024};
}

Tensor nextAfter(Tensor from, Tensor towards) {
  require(isFloating(from.dtype()), "it takes only floating tensors");
  const auto [digits, lowest, highest] = formatOf(from.dtype());
  const Tensor x = cast(from, DType::Float64);
  const Tensor target = cast(towards, DType::Float64);
  const Tensor down = target < x;
  // Numbers lie twice as close just below a power of two as above it.
  Tensor exponent = binaryExponent(x);
  const Tensor isPowerOfTwo = equal(abs(timesPowerOfTwo(x, -exponent)), 0.5);
  exponent = exponent - cast(isPowerOfTwo & (down ^ (x < 0)), DType::Float64);
  exponent = where(equal(x, 0), lowest, maximum(exponent, lowest));
  const Tensor step = math::negatedWhere(down, pow(2, exponent - digits));
  const Tensor largest = constant(std::ldexp(1 - std::ldexp(1.0, -digits), highest), x.dtype());
  const Tensor next = where(isInf(x), math::negatedWhere(x < 0, largest), x + step);
  return cast(where(equal(x, target) | isNaN(target), target, next), from.dtype());
}

}  // namespace

void addBitwise(Registry& rules) {
  const auto add = [&](std::string_view names, Tensor (*function)(Tensor, Tensor)) {
    addPointwise(
        rules, names,
        [function](Call& call) { return function(call.tensor("self"), call.tensor("other")); },
        {"self", "other"});
  };
  add("bitwise_and __and__", bitwiseAnd);
  add("bitwise_or __or__", bitwiseOr);
  add("bitwise_xor __xor__", bitwiseXor);
  add("bitwise_left_shift __lshift__", shiftLeft);
  add("bitwise_right_shift __rshift__", shiftRight);
  add("gcd", greatestCommonDivisor);
  add("lcm", leastCommonMultiple);
  add("nextafter", nextAfter);
  addPointwise(rules, "bitwise_not", [](Call& call) { return bitwiseNot(call.tensor("self")); });
  addPointwise(rules, "frexp", frexp);
  addPointwise(rules, "ldexp", ldexp);

  const auto addLogical = [&](std::string_view name, Tensor (*function)(Tensor, Tensor)) {
    addPointwise(rules, name, [function](Call& call) {
      return function(cast(call.tensor("self"), DType::Bool),
                      cast(call.tensor("other"), DType::Bool));
    });
  };
  addLogical("logical_and", bitwiseAnd);
  addLogical("logical_or", bitwiseOr);
  addLogical("logical_xor", bitwiseXor);
  addPointwise(rules, "logical_not",
               [](Call& call) { return ~cast(call.tensor("self"), DType::Bool); });
}

}  // namespace jit2onnx
