#include "symbolic/algorithms/complex_math.h"

#include <cmath>

#include "symbolic/algorithms/elementary.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {
namespace {

Complex one(const Complex& like) { return partsOf(constant(1, like.re.dtype())); }

}  // namespace

Complex operator*(const Complex& a, const Complex& b) {
  if (isProvablyReal(b)) return {a.re * b.re, a.im * b.re};
  if (isProvablyReal(a)) return {a.re * b.re, a.re * b.im};
  return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
}

Complex operator/(const Complex& a, const Complex& b) {
  if (isProvablyReal(b)) return {a.re / b.re, a.im / b.re};
  // Scaling the divisor first keeps its square in range.
  const Tensor scale = maximum(abs(b.re), abs(b.im));
  const Complex unit = {where(equal(scale, 0), 1, b.re / scale),
                        where(equal(scale, 0), 0, b.im / scale)};
  const Tensor divisor = ((unit.re * unit.re) + (unit.im * unit.im)) * scale;
  return eachPart(a * conjugate(unit), [&](Tensor part) { return part / divisor; });
}

Complex conjugate(const Complex& z) { return isProvablyReal(z) ? z : Complex{z.re, -z.im}; }

Tensor magnitude(const Complex& z) { return math::hypot(z.re, z.im); }
Tensor phase(const Complex& z) { return math::atan2(z.im, z.re); }

Complex polar(Tensor magnitude, Tensor phase) {
  return {magnitude * math::cos(phase), magnitude * math::sin(phase)};
}

Tensor interleaved(const Complex& z) { return stack({z.re, z.im}, z.re.rank()); }
Complex deinterleaved(Tensor pairs) { return {select(pairs, -1, 0), select(pairs, -1, 1)}; }

Complex complexPower(Complex base, double exponent) {
  if (exponent != std::trunc(exponent) || std::abs(exponent) > 64) {
    return polar(pow(magnitude(base), exponent), phase(base) * exponent);
  }
  Complex result = eachPart(one(base), [&](Tensor part) { return expandLike(part, base.re); });
  for (int rest = std::abs(static_cast<int>(exponent)); rest > 0; rest /= 2, base = base * base) {
    if (rest % 2 == 1) result = result * base;
  }
  return exponent < 0 ? one(base) / result : result;
}

Complex complexReciprocal(const Complex& z) { return one(z) / z; }
Complex complexExp(const Complex& z) { return polar(exp(z.re), z.im); }
Complex complexLog(const Complex& z) { return {log(magnitude(z)), phase(z)}; }

Complex complexSqrt(const Complex& z) {
  // The larger part of the root has no cancellation, and the smaller follows from it.
  const Tensor large = sqrt((magnitude(z) + abs(z.re)) * 0.5);
  const Tensor small = where(equal(large, 0), 0, abs(z.im) / (large * 2));
  return {where(z.re < 0, small, large),
          math::negatedWhere(math::signBit(z.im), where(z.re < 0, large, small))};
}

Complex complexSin(const Complex& z) {
  return {math::sin(z.re) * math::cosh(z.im), math::cos(z.re) * math::sinh(z.im)};
}

Complex complexCos(const Complex& z) {
  return {math::cos(z.re) * math::cosh(z.im), -(math::sin(z.re) * math::sinh(z.im))};
}

Complex complexSign(const Complex& z) {
  const Tensor size = magnitude(z);
  return eachPart(z, [&](Tensor part) { return where(equal(size, 0), 0, part / size); });
}

}  // namespace jit2onnx
