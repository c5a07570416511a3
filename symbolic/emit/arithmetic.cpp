#include "symbolic/emit/arithmetic.h"

#include <bit>
#include <cmath>
#include <utility>

#include "symbolic/emit/complex.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/open_points.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

std::pair<Tensor, Tensor> paired(const Operand& a, const Operand& b) {
  DType dtype = a.isTensor() ? a.dtype() : b.dtype();
  if (!a.isTensor() && !b.isTensor() && (isFloating(a.dtype()) || dtype == DType::Bool)) {
    dtype = a.dtype();
  }
  return {a.tensor(dtype), b.tensor(dtype)};
}

/// Whether `other` is `neutral` throughout, and broadcasting against it leaves `x` as it is.
bool isNeutral(Tensor other, double neutral, Tensor x) {
  return other.isConstant() && other.numel() == 1 && other.dtype() == x.dtype() &&
         other.rank() <= (x.hasRank() ? x.rank() : 0) && isFilledWith(other, neutral);
}

/// Traces do size arithmetic on 0-d tensors. Doing it on the sizes keeps it symbolic.
template <typename Operation>
Tensor onHeldSizes(Tensor a, Tensor b, Operation operation) {
  const std::optional<Size> left = heldSize(a);
  const std::optional<Size> right = left ? heldSize(b) : std::nullopt;
  return left && right ? toTensor(operation(*left, *right)) : Tensor();
}

Tensor compared(const char* type, const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  return op(type, {x, y});
}

/// Whether a nonzero remainder `rest` has the opposite sign to the divisor.
Tensor opposes(Tensor rest, Tensor divisor) {
  return ((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0));
}

/// `result`, with the NaNs of `operand`.
Tensor withNaNsOf(Tensor operand, Tensor result) {
  const bool isNumber =
      operand.isConstant() && operand.numel() == 1 && !std::isnan(knownReals(operand)[0]);
  return isNumber ? result : where(isNaN(operand), operand, result);
}

Tensor extreme(const char* type, const char* comparison, const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (x.dtype() == DType::Bool) return type == std::string_view("Max") ? x | y : x & y;
  const bool misorders = x.dtype() == DType::Int64 && hasFault(Fault::Int64ExtremesByHalves);
  if (misorders || !supports(type, x.dtype())) return where(op(comparison, {x, y}), x, y);
  const Tensor result = op(type, {x, y});
  const bool guarded =
      isFloating(x.dtype()) && nanGuards() && !targetSettles(OpenPoint::NaNInMaxAndMin);
  return guarded ? withNaNsOf(x, withNaNsOf(y, result)) : result;
}

/// By repeated squaring. ONNX does not say that an integer Pow wraps, nor that it keeps the low
/// bits of a large result.
Tensor integerPower(Tensor base, Tensor exponent) {
  if (exponent.isConstant() && exponent.rank() == 0 && knownIntegers(exponent)[0] > 0) {
    Tensor result = constant(1, base.dtype());
    for (int64_t rest = knownIntegers(exponent)[0]; rest > 0; rest /= 2, base = base * base) {
      if (rest % 2 == 1) result = result * base;
    }
    return result;
  }
  const DType dtype = base.dtype();
  base = cast(base, DType::Int64);
  exponent = cast(exponent, DType::Int64);
  const Tensors last = repeatWhileAny(
      {constant(1, DType::Int64), base, exponent},
      [](Size, const Tensors& state) { return notEqual(state[2], 0); },
      [](Size, const Tensors& state) -> Tensors {
        const Tensor half = state[2] / 2;
        return {where(equal(half * 2, state[2]), state[0], state[0] * state[1]),
                state[1] * state[1], half};
      });
  // A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
  return cast(where((exponent < 0) & notEqual(abs(base), 1), 0, last[0]), dtype);
}

Tensor roundedIfFloating(const char* type, Tensor x) {
  return isFloating(x.dtype()) ? op(type, {x}) : x;
}

}  // namespace

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (isComplex(x.dtype()) || isComplex(dtype)) return castComplex(x, dtype);
  const Node* earlier = producerIf(x, "Cast");
  if (earlier != nullptr && earlier->inputs[0].dtype() == dtype && represents(x.dtype(), dtype)) {
    return earlier->inputs[0];
  }
  // PyTorch wraps a float that uint8 does not hold. ONNX says that only of integers.
  if (dtype == DType::UInt8 && isFloating(x.dtype()) && !x.isConstant()) {
    const Tensor whole = cast(x, DType::Int64);
    // A runtime may merge two casts into one by way of int32, past which only doubles have low
    // bits.
    x = x.dtype() == DType::Float64 ? remainder(whole, 256) : whole;
  }
  return op("Cast", {x}, {{"to", dtype}});
}

Tensor operator+(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (x.dtype() == DType::Bool) return x | y;
  if (isNeutral(y, 0, x)) return x;
  if (isNeutral(x, 0, y)) return y;
  const Tensor size = onHeldSizes(x, y, std::plus());
  return size ? size : op("Add", {x, y});
}

Tensor operator-(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (isNeutral(y, 0, x)) return x;
  const Tensor size = onHeldSizes(x, y, std::minus());
  return size ? size : op("Sub", {x, y});
}

Tensor operator*(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (x.dtype() == DType::Bool) return x & y;
  if (isNeutral(y, 1, x)) return x;
  if (isNeutral(x, 1, y)) return y;
  const Tensor size = onHeldSizes(x, y, std::multiplies());
  return size ? size : op("Mul", {x, y});
}

Tensor operator/(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (isNeutral(y, 1, x)) return x;
  const std::optional<Size> left = heldSize(x);
  const std::optional<Size> right = left ? heldSize(y) : std::nullopt;
  if (left && right && provablyNonNegative(*left) && provablyNonNegative(*right)) {
    return toTensor(floorDiv(*left, *right));
  }
  return op("Div", {x, y});
}

Tensor operator-(Tensor x) {
  const std::optional<Size> size = heldSize(x);
  return size ? toTensor(-*size) : op("Neg", {x});
}

Tensor floorDivide(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (const Tensor size = onHeldSizes(x, y, floorDiv)) return size;
  if (isUnsigned(x.dtype())) return x / y;
  if (isInteger(x.dtype())) {
    const int64_t divisor = y.isConstant() && y.rank() == 0 ? knownIntegers(y)[0] : 0;
    // The multiple below never overflows if the dtype's lowest value is itself a multiple.
    if (divisor > 0 && std::has_single_bit(static_cast<uint64_t>(divisor)) && opset() >= 10)
      return (x - remainder(x, y)) / y;
    const Tensor quotient = x / y;
    if (divisor > 0) return quotient - cast(x < quotient * y, x.dtype());
    return quotient - cast(opposes(x - (quotient * y), y), x.dtype());
  }
  if (isHalf(x.dtype())) return cast(floorDivide(inMathType(x), inMathType(y)), x.dtype());
  // floor(x / y) is wrong where the division rounds up to a whole number, as in 1 // 0.1.
  const Tensor rest = fmod(x, y);
  const Tensor whole = ((x - rest) / y) - cast(opposes(rest, y), x.dtype());
  return where(equal(y, 0), x / y, round(whole));
}

Tensor fmod(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  // ONNX defines `fmod` for floats alone.
  return isFloating(x.dtype()) ? op("Mod", {x, y}, {{"fmod", 1}}) : x - ((x / y) * y);
}

Tensor remainder(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (const Tensor size = onHeldSizes(x, y, floorMod)) return size;
  if (!isFloating(x.dtype()) && opset() >= 10) return op("Mod", {x, y});
  const Tensor rest = fmod(x, y);
  return where(opposes(rest, y), rest + y, rest);
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const auto [x, y] = paired(base, exponent);
  if (isNeutral(y, 1, x)) return x;
  if (x.dtype() == DType::Bool) return x | ~y;
  return isFloating(x.dtype()) ? op("Pow", {x, y}) : integerPower(x, y);
}

Tensor operator<(const Operand& a, const Operand& b) { return compared("Less", a, b); }
Tensor operator>(const Operand& a, const Operand& b) { return compared("Greater", a, b); }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }

Tensor operator<=(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (opset() >= 12) return op("LessOrEqual", {x, y});
  return isFloating(x.dtype()) ? (x < y) | equal(x, y) : ~(x > y);
}

Tensor equal(const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (supports("Equal", x.dtype()) || !isFloating(x.dtype())) return op("Equal", {x, y});
  return ~((x < y) | (x > y) | isNaN(x) | isNaN(y));
}

Tensor notEqual(const Operand& a, const Operand& b) { return ~equal(a, b); }

Tensor operator&(Tensor a, Tensor b) {
  if (isNeutral(b, 1, a)) return a;
  return isNeutral(a, 1, b) ? b : op("And", {a, b});
}

Tensor operator|(Tensor a, Tensor b) {
  if (isNeutral(b, 0, a)) return a;
  return isNeutral(a, 0, b) ? b : op("Or", {a, b});
}

Tensor operator^(Tensor a, Tensor b) { return op("Xor", {a, b}); }

Tensor operator~(Tensor x) {
  const Node* earlier = producerIf(x, "Not");
  return earlier != nullptr ? earlier->inputs[0] : op("Not", {x});
}

Tensor where(Tensor condition, const Operand& a, const Operand& b) {
  const auto [x, y] = paired(a, b);
  if (const Node* negation = producerIf(condition, "Not")) return where(negation->inputs[0], y, x);
  if (x.dtype() == DType::Bool) return (condition & x) | (~condition & y);
  return op("Where", {condition, x, y});
}

Tensor maximum(const Operand& a, const Operand& b) { return extreme("Max", "Greater", a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return extreme("Min", "Less", a, b); }

Tensor abs(Tensor x) { return isUnsigned(x.dtype()) ? x : op("Abs", {x}); }

Tensor signOf(Tensor x) {
  if (x.dtype() == DType::Bool) return x;
  // ONNX leaves the sign of NaN open, and PyTorch's is 0.
  if (isInteger(x.dtype()) && !hasFault(Fault::Int64Sign)) return op("Sign", {x});
  const Tensor positive = cast(x > 0, x.dtype());
  return isUnsigned(x.dtype()) ? positive : positive - cast(x < 0, x.dtype());
}

Tensor floor(Tensor x) { return roundedIfFloating("Floor", x); }
Tensor ceil(Tensor x) { return roundedIfFloating("Ceil", x); }
// A negative zero comes from the second branch, so Fault::WhereLosesSignOfZero does no harm.
Tensor trunc(Tensor x) { return isFloating(x.dtype()) ? where(x > 0, floor(x), ceil(x)) : x; }

Tensor round(Tensor x) {
  if (opset() >= 11 || !isFloating(x.dtype())) return roundedIfFloating("Round", x);
  const Tensor below = floor(x);
  const Tensor isOdd = floor(below * 0.5) < below * 0.5;
  return where((x - below > 0.5) | (isOdd & ~(x - below < 0.5)), below + 1, below);
}

Tensor sqrt(Tensor x) { return op("Sqrt", {x}); }
Tensor exp(Tensor x) { return op("Exp", {x}); }
Tensor log(Tensor x) { return op("Log", {x}); }
Tensor isNaN(Tensor x) { return isFloating(x.dtype()) ? op("IsNaN", {x}) : x < x; }

Tensor isInf(Tensor x) {
  if (!isFloating(x.dtype())) return x < x;
  return opset() >= 10 ? op("IsInf", {x}) : equal(abs(x), kInfinity);
}

Tensor lowestValue(DType dtype) {
  if (isFloating(dtype)) return constant(-kInfinity, dtype);
  return constant(isUnsigned(dtype) ? 0 : kMinInt >> (64 - (8 * byteSize(dtype))), dtype);
}

Tensor highestValue(DType dtype) {
  if (isFloating(dtype)) return constant(kInfinity, dtype);
  return constant(isUnsigned(dtype) ? -1 : kMaxInt >> (64 - (8 * byteSize(dtype))), dtype);
}

}  // namespace jit2onnx
