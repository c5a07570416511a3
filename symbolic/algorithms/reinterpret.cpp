#include "symbolic/algorithms/reinterpret.h"

#include "symbolic/emit/wide_floats.h"
#include "symbolic/rule.h"

// Bits are held as an int64: from 0 up, unless there are 64 of them.

namespace jit2onnx {
namespace {

int widthOf(DType dtype) { return 8 * byteSize(dtype); }
int64_t twoTo(int power) { return power == 63 ? kMinInt : int64_t{1} << power; }

struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : width(widthOf(dtype)),
        fraction(dtype == DType::BFloat16 ? 7 : (width == 16 ? 10 : (width == 32 ? 23 : 52))),
        infinite(twoTo(width - 1 - fraction) - 1) {}

  /// The value of the leading bit at each exponent, which is from 1 and below `infinite`.
  Tensor scaleAt(Tensor exponent) const {
    std::vector<double> scales;
    for (int64_t i = 0; i < infinite; ++i)
      scales.push_back(std::ldexp(1.0, static_cast<int>(i - (infinite / 2))));
    return take(constant(scales, DType::Float64), 0, exponent);
  }

  int width;
  int fraction;
  /// The exponent of infinity and NaN.
  int64_t infinite;
};

Tensor bitsOfFloat(Tensor x) {
  const FloatFormat format(x.dtype());
  const Tensor wide = cast(x, DType::Float64);
  const Tensor isFinite = abs(wide) < kInfinity;
  const Tensor size = where(isFinite, abs(wide), 0);
  // The logarithm may be off by one.
  const Tensor guess = floor(log(size) / std::numbers::ln2) + (format.infinite / 2);
  Tensor exponent = cast(minimum(maximum(guess, 1), format.infinite - 1), DType::Int64);
  const Tensor ratio = size / format.scaleAt(exponent);
  exponent =
      exponent + cast(ratio >= 2, DType::Int64) - cast((ratio < 1) & (exponent > 1), DType::Int64);
  // The leading bit of a normal number adds the one that the exponent lacks here.
  const int64_t unit = twoTo(format.fraction);
  const Tensor finite =
      ((exponent - 1) * unit) + cast(size / format.scaleAt(exponent) * unit, DType::Int64);
  const Tensor other = (cast(isNaN(wide), DType::Int64) * (unit / 2)) + (format.infinite * unit);
  const Tensor isNegative = (wide < 0) | (1 / wide < 0);
  return where(isFinite, finite, other) +
         (cast(isNegative, DType::Int64) * twoTo(format.width - 1));
}

Tensor floatOfBits(Tensor bits, DType dtype) {
  const FloatFormat format(dtype);
  const int64_t sign = twoTo(format.width - 1);
  const Tensor isNegative = format.width == 64 ? bits < 0 : bits >= sign;
  const Tensor rest = bits - (cast(isNegative, DType::Int64) * sign);
  const int64_t unit = twoTo(format.fraction);
  const Tensor stored = rest / unit;
  const Tensor isFinite = stored < format.infinite;
  const Tensor exponent = where(isFinite & (stored > 0), stored, 1);
  const Tensor digits = cast(rest - ((exponent - 1) * unit), DType::Float64);
  const Tensor other =
      where(equal(rest, format.infinite * unit), constant(kInfinity, DType::Float64), kNaN);
  const Tensor size = where(isFinite, digits / unit * format.scaleAt(exponent), other);
  return cast(size * (1 - (cast(isNegative, DType::Float64) * 2)), dtype);
}

Tensor bitsOf(Tensor x) {
  if (isFloating(x.dtype())) return bitsOfFloat(x);
  const Tensor wide = cast(x, DType::Int64);
  const int width = widthOf(x.dtype());
  if (width == 64 || isUnsigned(x.dtype())) return wide;
  return wide + (cast(wide < 0, DType::Int64) * twoTo(width));
}

Tensor fromBits(Tensor bits, DType dtype) {
  if (isFloating(dtype)) return floatOfBits(bits, dtype);
  const int width = widthOf(dtype);
  if (width == 64 || isUnsigned(dtype)) return cast(bits, dtype);
  return cast(bits - (cast(bits >= twoTo(width - 1), DType::Int64) * twoTo(width)), dtype);
}

/// Cuts or joins the elements along the last axis, the least significant part first.
Tensor regrouped(Tensor bits, int from, int to) {
  if (from == to) return bits;
  if (bits.rank() == 0) throw ModelRaises("a 0-d tensor keeps the size of its element");
  const int64_t base = twoTo(std::min(from, to));
  if (from > to) {
    Tensors parts;
    while (std::ssize(parts) < from / to) {
      const Tensor truncated = bits - (bits / base * base);
      parts.push_back(truncated + (cast(truncated < 0, DType::Int64) * base));
      bits = (bits - parts.back()) / base;
    }
    return flatten(stack(parts, -1), -2, -1);
  }
  const Tensor groups = unflatten(bits, -1, {floorDiv(bits.size(-1), to / from), to / from});
  Tensor joined = select(groups, -1, (to / from) - 1);
  for (int64_t part = (to / from) - 1; part-- > 0;)
    joined = (joined * base) + select(groups, -1, part);
  return joined;
}

}  // namespace

Tensor reinterpret(Tensor x, DType dtype) {
  needFloat64("taking numbers apart into their bits");
  for (const DType each : {x.dtype(), dtype}) {
    require(!isComplex(each) && !isQuantized(each), "the bits of ", each,
            " cannot be reinterpreted");
  }
  return fromBits(regrouped(bitsOf(x), widthOf(x.dtype()), widthOf(dtype)), dtype);
}

}  // namespace jit2onnx
