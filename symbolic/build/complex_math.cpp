#include "symbolic/build/complex_math.h"

#include <cmath>

#include "symbolic/build/elementary.h"
#include "symbolic/build/pointwise.h"
#include "symbolic/build/shapes.h"
#include "symbolic/build/slicing.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/promotion.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

using Table = std::map<std::string, Symbolic>;

Complex one(const Complex& like) { return partsOf(constant(1, like.re.dtype())); }
Complex exponential(const Complex& z) { return polar(exp(z.re), z.im); }
Complex logarithm(const Complex& z) { return {log(magnitude(z)), phase(z)}; }

Complex squareRoot(const Complex& z) {
  // The larger part of the root has no cancellation, and the smaller follows from it.
  const Tensor large = sqrt((magnitude(z) + abs(z.re)) * 0.5);
  const Tensor small = where(equal(large, 0), 0, abs(z.im) / (large * 2));
  return {where(z.re < 0, small, large),
          math::negatedWhere(math::signBit(z.im), where(z.re < 0, large, small))};
}

Complex direction(const Complex& z) {
  const Tensor size = magnitude(z);
  return eachPart(z, [&](Tensor part) { return where(equal(size, 0), 0, part / size); });
}

Tensor power(Call& call) {
  const DType dtype = commonType({call.value("self"), call.value("exponent")});
  Complex base = partsOf(asTensor(call.value("self"), dtype));
  const auto* number = call.value("exponent").as<Scalar>();
  require(number != nullptr && number->known(),
          "a complex power needs a real exponent that is known at export time");
  const double exponent = number->real();
  if (exponent != std::trunc(exponent) || std::abs(exponent) > 64) {
    return complexTensor(polar(pow(magnitude(base), exponent), phase(base) * exponent));
  }
  Complex result = eachPart(one(base), [&](Tensor part) { return expandLike(part, base.re); });
  for (int rest = std::abs(static_cast<int>(exponent)); rest > 0; rest /= 2, base = base * base) {
    if (rest % 2 == 1) result = result * base;
  }
  return complexTensor(exponent < 0 ? one(base) / result : result);
}

Tensor asResult(Tensor real) { return real; }
Tensor asResult(const Complex& z) { return complexTensor(z); }

template <typename Function>
void addUnary(Table& table, std::string_view names, Function function) {
  for (const std::string& name : atenNames(names)) {
    table[name] = [=](Call& call) { return asResult(function(partsOf(call.tensor("self")))); };
  }
}

template <typename Function>
void addBinary(Table& table, std::string_view names, Function function) {
  for (const std::string& name : atenNames(names)) {
    table[name] = [=](Call& call) {
      const DType dtype = commonType({call.value("self"), call.value("other")});
      const Complex a = partsOf(asTensor(call.value("self"), dtype));
      return asResult(function(a, partsOf(asTensor(call.value("other"), dtype))));
    };
  }
}

Table pointwiseTable() {
  using Z = const Complex&;
  Table table = {{"aten::pow", power}};
  addUnary(table, "abs absolute", magnitude);
  addUnary(table, "angle", phase);
  addUnary(table, "sgn", direction);
  addUnary(table, "exp", exponential);
  addUnary(table, "log", logarithm);
  addUnary(table, "sqrt", squareRoot);
  addUnary(table, "square", [](Z z) { return z * z; });
  addUnary(table, "reciprocal", [](Z z) { return one(z) / z; });
  addUnary(table, "sin", [](Z z) -> Complex {
    return {math::sin(z.re) * math::cosh(z.im), math::cos(z.re) * math::sinh(z.im)};
  });
  addUnary(table, "cos", [](Z z) -> Complex {
    return {math::cos(z.re) * math::cosh(z.im), -(math::sin(z.re) * math::sinh(z.im))};
  });
  addUnary(table, "isnan", [](Z z) { return isNaN(z.re) | isNaN(z.im); });
  addUnary(table, "isinf", [](Z z) { return isInf(z.re) | isInf(z.im); });
  addUnary(table, "isfinite", [](Z z) { return math::isFinite(z.re) & math::isFinite(z.im); });
  addBinary(table, "mul multiply", [](Z a, Z b) { return a * b; });
  addBinary(table, "div divide true_divide", [](Z a, Z b) { return a / b; });
  addBinary(table, "eq", [](Z a, Z b) { return equal(a.re, b.re) & equal(a.im, b.im); });
  addBinary(table, "ne not_equal",
            [](Z a, Z b) { return notEqual(a.re, b.re) | notEqual(a.im, b.im); });
  return table;
}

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

const Symbolic* findComplexPointwise(const std::string& name) {
  static const Table kTable = pointwiseTable();
  const auto found = kTable.find(name);
  return found == kTable.end() ? nullptr : &found->second;
}

}  // namespace jit2onnx
