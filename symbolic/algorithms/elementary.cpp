#include "symbolic/algorithms/elementary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "symbolic/emit/op.h"
#include "symbolic/emit/open_points.h"
#include "symbolic/ir/constant.h"
#include "symbolic/target/fault.h"

namespace jit2onnx::math {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// Beyond this, 1 is lost beside a float64's square, and the square may overflow.
constexpr double kHuge = 1e150;

long double scaledErfc(long double x) {
  if (x < 5) return std::exp(x * x) * std::erfc(x);
  long double fraction = x;  // Laplace's continued fraction, from its tail.
  for (int k = 60; k > 0; --k) fraction = x + (k / (2 * fraction));
  return std::numbers::inv_sqrtpi_v<long double> / fraction;
}

Tensor erfcxOfPositive(Tensor x) {
  const Tensor t = 3 / (x + 3);
  return t * approximate(t, 0, 1, [](long double u) { return scaledErfc((3 / u) - 3) / u; });
}

/// The coefficients of the Chebyshev series on [-1, 1], as far as they matter at this precision.
std::vector<double> chebyshevSeries(const std::function<long double(long double)>& function,
                                    double precision) {
  constexpr int kNodes = 128;
  std::vector<long double> sums(kNodes);
  for (int node = 0; node < kNodes; ++node) {
    const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / kNodes;
    const long double value = function(std::cos(angle));
    for (int k = 0; k < kNodes; ++k) sums[k] += value * std::cos(k * angle) * 2 / kNodes;
  }
  std::vector<double> series(sums.begin(), sums.end());
  series[0] /= 2;
  double scale = 0;
  for (const double term : series) scale = std::max(scale, std::abs(term));
  const auto negligible = std::ranges::adjacent_find(
      series.begin() + 3, series.end(),
      [&](double a, double b) { return std::abs(a) + std::abs(b) < scale * precision; });
  series.erase(negligible, series.end());
  return series;
}

}  // namespace

Tensor approximate(Tensor x, double low, double high,
                   const std::function<long double(long double)>& function) {
  const double middle = (low + high) / 2;
  const double radius = (high - low) / 2;
  const std::vector<double> series =
      chebyshevSeries([&](long double u) { return function(middle + (radius * u)); },
                      x.dtype() == DType::Float64 ? 2e-16 : 3e-8);
  // Clenshaw's recurrence.
  const Tensor u = (x - middle) / radius;
  const Tensor twice = u * 2;
  Tensor current = constant(series.back(), x.dtype());
  Tensor previous = constant(0, x.dtype());
  for (size_t k = series.size() - 1; k-- > 0;) {
    const Tensor next = ((k == 0 ? u : twice) * current) - previous + series[k];
    previous = current;
    current = next;
  }
  return current;
}

Tensor signBit(Tensor x) {
  if (isUnsigned(x.dtype())) return x < x;
  return isFloating(x.dtype()) ? x + (1 / x) < 0 : x < 0;
}

Tensor isFinite(Tensor x) { return isFloating(x.dtype()) ? abs(x) < kInfinity : ~isNaN(x); }

Tensor negatedWhere(Tensor condition, Tensor x) {
  if (!hasFault(Fault::WhereLosesSignOfZero)) return where(condition, -x, x);
  return x * where(condition, constant(-1, x.dtype()), 1);
}

Tensor sin(Tensor x) { return op("Sin", {x}); }
Tensor tanh(Tensor x) { return op("Tanh", {x}); }

Tensor cos(Tensor x) {
  if (supports("Cos", x.dtype())) return op("Cos", {x});
  // The shifted sine keeps its relative accuracy at the first zeros, but not for a large `x`.
  constexpr double kRestOfHalfPi = 6.123233995736766e-17;
  const Tensor half = sin(x * 0.5);
  return where(abs(x) < pi, sin((pi / 2) - abs(x) + kRestOfHalfPi), 1 - (half * half * 2));
}

Tensor tan(Tensor x) { return supports("Tan", x.dtype()) ? op("Tan", {x}) : sin(x) / cos(x); }

Tensor atan(Tensor x) {
  if (supports("Atan", x.dtype())) return op("Atan", {x});
  // The tangent of what a float32 guess misses is so small that it equals its angle.
  const Tensor guess = cast(op("Atan", {cast(x, DType::Float32)}), x.dtype());
  const Tensor slope = minimum(maximum(x, -kHuge), kHuge);
  return guess + (((slope * cos(guess)) - sin(guess)) / (cos(guess) + (slope * sin(guess))));
}

Tensor asin(Tensor x) {
  return supports("Asin", x.dtype()) ? op("Asin", {x}) : atan(x / sqrt((1 - x) * (1 + x)));
}

Tensor acos(Tensor x) {
  return supports("Acos", x.dtype()) ? op("Acos", {x}) : atan(sqrt((1 - x) / (1 + x))) * 2;
}

Tensor atan2(Tensor y, Tensor x) {
  // Two zeros have the slope 0, and two infinities the slope 1.
  const Tensor slope = where(equal(abs(y), abs(x)), cast(abs(y) > 0, y.dtype()), abs(y) / abs(x));
  const Tensor acute = atan(slope);
  return negatedWhere(signBit(y), where(signBit(x), pi - acute, acute));
}

Tensor cosh(Tensor x) {
  if (supports("Cosh", x.dtype())) return op("Cosh", {x});
  const Tensor root = exp(abs(x) * 0.5);  // exp(x) overflows before cosh(x) does.
  return (root * 0.5 * root) + (0.5 / (root * root));
}

Tensor sinh(Tensor x) { return supports("Sinh", x.dtype()) ? op("Sinh", {x}) : tanh(x) * cosh(x); }

Tensor asinh(Tensor x) {
  if (supports("Asinh", x.dtype())) return op("Asinh", {x});
  const Tensor size = abs(x);
  const Tensor moderate = log1p(size + (x * x / (1 + sqrt(1 + (x * x)))));
  return negatedWhere(x < 0, where(size > kHuge, log(size) + ln2, moderate));
}

Tensor acosh(Tensor x) {
  if (supports("Acosh", x.dtype())) return op("Acosh", {x});
  return where(x > kHuge, log(x) + ln2, log1p(x - 1 + (sqrt(x - 1) * sqrt(x + 1))));
}

Tensor atanh(Tensor x) {
  return supports("Atanh", x.dtype()) ? op("Atanh", {x}) : (log1p(x) - log1p(-x)) * 0.5;
}

Tensor expm1(Tensor x) { return tanh(x * 0.5) * (exp(x) + 1); }

Tensor log1p(Tensor x) {
  // The quotient makes up for the rounding of the sum.
  const Tensor sum = x + 1;
  return where(equal(sum, 1) | equal(x, kInfinity), x, log(sum) * (x / (sum - 1)));
}

Tensor sigmoid(Tensor x) {
  const bool avoidsFusion = x.dtype() == DType::Float64 && hasFault(Fault::Float64SigmoidFused);
  return avoidsFusion ? op("Reciprocal", {exp(-x) + 1}) : op("Sigmoid", {x});
}

Tensor softplus(Tensor x) {
  if (supports("Softplus", x.dtype()) && targetSettles(OpenPoint::LogarithmOfExponential)) {
    return op("Softplus", {x});
  }
  return maximum(x, 0) + log1p(exp(-abs(x)));
}

Tensor hypot(Tensor x, Tensor y) {
  const Tensor large = maximum(abs(x), abs(y));
  const Tensor ratio = where(large > 0, minimum(abs(x), abs(y)) / large, 0);
  return where(isInf(x) | isInf(y), kInfinity, large * sqrt(1 + (ratio * ratio)));
}

Tensor erf(Tensor x) {
  if (supports("Erf", x.dtype())) {
    return hasFault(Fault::ErfLosesNaN) ? where(isNaN(x), x, op("Erf", {x})) : op("Erf", {x});
  }
  const Tensor nearZero = x * approximate(x * x, 0, 1, [](long double square) {
                            return std::erf(std::sqrt(square)) / std::sqrt(square);
                          });
  return where(abs(x) < 1, nearZero, negatedWhere(x < 0, 1 - erfc(abs(x))));
}

Tensor erfc(Tensor x) {
  const Tensor tail = exp(-(x * x)) * erfcxOfPositive(abs(x));
  return where(x < 0, 2 - tail, tail);
}

Tensor erfcx(Tensor x) {
  const Tensor tail = erfcxOfPositive(abs(x));
  return where(x < 0, (exp(x * x) * 2) - tail, tail);
}

}  // namespace jit2onnx::math
