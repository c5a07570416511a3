// The gamma function and its kin. They are computed in float64, as their formulas subtract terms
// that are much larger than the result.

#include <array>

#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

using std::numbers::pi;

/// The asymptotic series below reach float64's precision once the argument is raised by this much.
constexpr int kShift = 10;
/// The Bernoulli numbers B2, B4, ...
constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6};

Tensor wide(Tensor x) { return cast(x, DType::Float64); }
Tensor isWhole(Tensor x) { return equal(floor(x), x); }
/// The distance from the nearest whole number, which keeps `sin(pi * x)` accurate.
Tensor offCentre(Tensor x) { return x - round(x); }

/// The sum over k of B(2k) / divisor(2k) / x ** (2k - 2).
Tensor bernoulliSeries(Tensor x, double (*divisor)(double)) {
  const Tensor inverseSquare = 1 / (x * x);
  Tensor total = constant(0, x.dtype());
  for (size_t k = kBernoulli.size(); k > 0; --k) {
    total = (total * inverseSquare) + (kBernoulli[k - 1] / divisor(2.0 * static_cast<double>(k)));
  }
  return total;
}

/// Stirling's series.
Tensor logGammaOfPositive(Tensor x) {
  const Tensor isSmall = x < kShift;
  Tensor rising = x;
  for (int k = 1; k < kShift; ++k) rising = rising * (x + k);
  const Tensor z = where(isSmall, x + kShift, x);
  const Tensor stirling = ((z - 0.5) * (log(z) - 1)) + ((std::log(2 * pi) - 1) / 2) +
                          (bernoulliSeries(z, [](double n) { return n * (n - 1); }) / z);
  return where(equal(x, 1) | equal(x, 2), 0, stirling - where(isSmall, log(rising), 0));
}

Tensor logGamma(Tensor x) {
  const Tensor direct = logGammaOfPositive(where(x < 0, 1 - x, x));
  const Tensor reflected = std::log(pi) - log(abs(math::sin(offCentre(x) * pi))) - direct;
  return where(isInf(x), kInfinity, where(x < 0, reflected, direct));
}

Tensor digamma(Tensor x) {
  const Tensor positive = where(x > 0, x, 1 - x);
  const Tensor z = positive + kShift;
  Tensor direct = log(z) - (0.5 / z) - (bernoulliSeries(z, [](double n) { return n; }) / (z * z));
  for (int k = 0; k < kShift; ++k) direct = direct - (1 / (positive + k));
  const Tensor reflected = where(isWhole(x), kNaN, direct - (pi / math::tan(offCentre(x) * pi)));
  return where(x > 0, direct, where(equal(x, 0), -1 / x, reflected));
}

/// The sum of `(q + k) ** -s` over k, by the Euler-Maclaurin formula.
Tensor zetaOfPositive(Tensor s, Tensor q) {
  const Tensor z = q + kShift;
  Tensor total = pow(z, 1 - s) / (s - 1);
  for (int k = 0; k < kShift; ++k) total = total + pow(q + k, -s);
  const Tensor last = pow(z, -s);
  Tensor factor = s / (z * 2);
  Tensor correction = constant(0.5, s.dtype());
  for (int n = 2; const double bernoulli : kBernoulli) {
    correction = correction + (factor * bernoulli);
    factor = factor * (s + (n - 1)) * (s + n) / (z * z * ((n + 1) * (n + 2)));
    n += 2;
  }
  return total + where(last > 0, last * correction, 0);
}

Tensor zeta(Tensor s, Tensor q) {
  // The terms below zero are, but for their sign, a stretch of another such sum.
  const Tensor fraction = q - floor(q);
  const Tensor stretch = zetaOfPositive(s, 1 - fraction) - zetaOfPositive(s, 1 - q);
  const Tensor belowZero = where(isWhole(s), math::negatedWhere(~isWhole(s / 2), stretch), kNaN);
  const Tensor total = zetaOfPositive(s, where(q > 0, q, fraction)) + where(q > 0, 0, belowZero);
  const Tensor isPole = equal(s, 1) | ((q <= 0) & isWhole(q));
  // PyTorch's series takes infinity times zero where every term vanishes.
  const Tensor vanishes = equal(q, kInfinity) | (equal(s, kInfinity) & (q > 1));
  const Tensor finite = where(equal(s, kInfinity) & (q < 1), kInfinity, total);
  return where(s < 1, kNaN, where(isPole, kInfinity, where(vanishes, kNaN, finite)));
}

Tensor trigamma(Tensor x) {
  // As in PyTorch, the sine is taken in the dtype of `x`, which leaves the poles large but finite.
  const Tensor sine = wide(math::sin(x * pi));
  const Tensor direct =
      zetaOfPositive(constant(2, DType::Float64), where(x < 0.5, 1 - wide(x), wide(x)));
  return where(x < 0.5, (pi * pi / (sine * sine)) - direct, direct);
}

Tensor polygamma(Call& call) {
  const int64_t order = call.integer("n");
  require(order >= 0, "'n' must not be negative");
  const DType dtype = floatingType(call.tensor("self").dtype());
  const Tensor x = cast(call.tensor("self"), mathType(dtype));
  if (order <= 1) return cast(order == 0 ? digamma(wide(x)) : trigamma(x), dtype);
  const double factor = std::tgamma(static_cast<double>(order) + 1) * (order % 2 == 0 ? -1 : 1);
  return cast(zeta(constant(order + 1, DType::Float64), wide(x)) * factor, dtype);
}

Tensor multivariateLogGamma(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t order = call.integer("p");
  require(order >= 1, "'p' must be positive");
  const Tensor offsets = wide(arange(order)) * 0.5;
  const Tensor terms = logGamma(unsqueeze(wide(x), {x.rank()}) - offsets);
  const double pairs = static_cast<double>(order * (order - 1)) / 2;
  return cast(sum(terms, {-1}) + (pairs * std::log(pi) / 2), floatingType(x.dtype()));
}

/// Just above the rounding of what the target computes in, or the loops would never end.
double converged() { return hasFault(Fault::Float64InFloat32) ? 2e-7 : 1e-15; }

/// The sum over k of `x ** k / (a * (a + 1) * ... * (a + k))`.
Tensor lowerSeries(Tensor a, Tensor x) {
  return repeatWhileAny(
      {1 / a, 1 / a, x},
      [](Size, const Tensors& state) { return state[1] > state[0] * converged(); },
      [&](Size trip, const Tensors& state) -> Tensors {
        const Tensor term = state[1] * x / (a + (trip + 1));
        return {state[0] + term, term, state[2]};
      })[0];
}

/// Legendre's continued fraction for the upper function, by Lentz's method. Needs `x >= a + 1`.
Tensor upperFraction(Tensor a, Tensor x) {
  const Tensor first = x + 1 - a;
  return repeatWhileAny(
      {1 / first, constant(kInfinity, x.dtype()), 1 / first},
      [](Size, const Tensors& state) { return abs((state[1] * state[2]) - 1) > converged() * 4; },
      [&](Size trip, const Tensors& state) -> Tensors {
        const Tensor numerator = (a - (trip + 1)) * (trip + 1);
        const Tensor denominator = first + ((trip + 1) * 2);
        const Tensor above = denominator + (numerator / state[1]);
        const Tensor below = 1 / (denominator + (numerator * state[2]));
        return {state[0] * above * below, above, below};
      })[0];
}

/// Above this `a`, the series and the fraction would take many hundreds of steps.
constexpr double kLargeShape = 1e4;

/// The leading terms of Temme's uniform expansion for a large `a`.
Tensor uniformExpansion(Tensor a, Tensor x, bool upper) {
  const Tensor excess = (x - a) / a;
  // Beyond 1, the result has long since reached its limit.
  const Tensor distance = minimum(sqrt(abs(excess - math::log1p(excess)) * 2), 1);
  const Tensor eta = math::negatedWhere(x < a, distance);
  const Tensor series = (eta * ((1.0 / 12) - (eta * (2.0 / 135)))) - (1.0 / 3) - (1 / (a * 540));
  const Tensor z = eta * sqrt(a / 2);
  const Tensor correction = exp(-(z * z)) / sqrt(a * (2 * pi)) * series;
  return upper ? (math::erfc(z) * 0.5) + correction : (math::erfc(-z) * 0.5) - correction;
}

/// The regularized lower or upper incomplete gamma function.
Tensor incompleteGamma(Tensor a, Tensor x, bool upper) {
  const Tensor isOrdinary = (a > 0) & (x > 0) & math::isFinite(a) & math::isFinite(x);
  const Tensor weight = exp((a * log(x)) - x - logGammaOfPositive(a));
  // Each method gets harmless arguments where it is not needed, so that its loop ends early.
  const Tensor bySeries = x < a + 1;
  const Tensor counts = isOrdinary & (a < kLargeShape) & (weight > 0);
  const Tensor shape = where(counts, a, 1);
  const Tensor series = lowerSeries(shape, where(counts & bySeries, x, 0));
  const Tensor fraction = upperFraction(where(bySeries, 1, shape), where(counts & ~bySeries, x, 2));
  const Tensor tail = weight * where(bySeries, series, fraction);
  const Tensor iterated = where(upper ? ~bySeries : bySeries, tail, 1 - tail);
  const Tensor ordinary = where(a < kLargeShape, iterated, uniformExpansion(a, x, upper));

  // At zero and infinity the result is 0 or 1, even if the other argument is NaN.
  const Tensor isFull = (equal(a, 0) & (x > 0)) | (isInf(x) & ~isInf(a));
  const Tensor isEmpty = (equal(x, 0) | (isInf(a) & ~isInf(x))) & notEqual(a, 0);
  const Tensor limit = cast(upper ? isEmpty : isFull, x.dtype());
  return where(isOrdinary, ordinary, where((isFull | isEmpty) & ~(a < 0) & ~(x < 0), limit, kNaN));
}

}  // namespace

void addGamma(Registry& rules) {
  addFloatingUnary(rules, "lgamma special_gammaln", [](Tensor x) { return logGamma(wide(x)); });
  addFloatingUnary(rules, "digamma special_digamma special_psi",
                   [](Tensor x) { return digamma(wide(x)); });
  addPointwise(rules, "polygamma special_polygamma", polygamma);
  addPointwise(rules, "mvlgamma special_multigammaln", multivariateLogGamma);
  addFloatingBinary(rules, "special_zeta",
                    [](Tensor s, Tensor q) { return zeta(wide(s), wide(q)); });
  addFloatingBinary(rules, "igamma special_gammainc",
                    [](Tensor a, Tensor x) { return incompleteGamma(wide(a), wide(x), false); });
  addFloatingBinary(rules, "igammac special_gammaincc",
                    [](Tensor a, Tensor x) { return incompleteGamma(wide(a), wide(x), true); });
}

}  // namespace jit2onnx
