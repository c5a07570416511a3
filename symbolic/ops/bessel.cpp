// Bessel functions of orders 0 and 1, and Airy's. Near zero each is its power series. Further out
// it is its asymptotic form times an amplitude, which is a fitted polynomial in `1 / x`.

#include <complex>

#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using Real = long double;
using std::numbers::pi;

/// Where the power series hand over. That of I has no cancellation, and so reaches further.
constexpr double kNear = 2;
constexpr double kNearForI = 8;

/// `K(z) * exp(z) * sqrt(2 * z / pi)`, from Hankel's integral by the trapezoidal rule.
std::complex<Real> amplitude(Real order, std::complex<Real> z) {
  constexpr Real kStep = 0.125;
  std::complex<Real> total = 0;
  // The variable is exp(t - exp(-t)), so that the integrand dies out quickly at both ends.
  for (int i = -40; i <= 36; ++i) {
    const Real t = i * kStep;
    const Real u = std::exp(t - std::exp(-t));
    const Real weight = std::exp(-u) * std::pow(u, order + 0.5L) * (1 + std::exp(-t));
    total += weight * std::pow(Real{1} + (u / (Real{2} * z)), order - 0.5L);
  }
  return total * kStep / std::tgamma(order + 0.5L);
}

/// `I(x) * exp(-x) * sqrt(x)`.
Real growingAmplitude(int order, Real x) {
  const bool asymptotic = x > 30;
  Real term = asymptotic ? 1 / std::sqrt(2 * std::numbers::pi_v<Real>)
                         : std::pow(x / 2, order) * std::exp(-x) * std::sqrt(x);
  Real total = term;
  for (int k = 1; k < 60; ++k) {
    term *= asymptotic ? (((2 * k) - 1) * ((2 * k) - 1) - (4 * order * order)) / (8 * k * x)
                       : x * x / (4 * k * (k + order));
    total += term;
  }
  return total;
}

Tensor fitted(Tensor x, double from, const std::function<Real(Real)>& function) {
  return math::approximate(1 / x, 0, 1 / from, [&](Real inverse) { return function(1 / inverse); });
}

Tensor decayingAmplitude(double order, Tensor x) {
  return fitted(x, kNear, [=](Real at) { return amplitude(order, at).real(); });
}

/// The real part of `exp(i * (x - lag))` times the amplitude on the imaginary axis.
Tensor oscillation(double order, Tensor x, double lag) {
  const auto turned = [=](Real at) {
    return amplitude(order, {0, -at}) * std::polar<Real>(1, -lag);
  };
  return (math::cos(x) * fitted(x, kNear, [&](Real at) { return turned(at).real(); })) -
         (math::sin(x) * fitted(x, kNear, [&](Real at) { return turned(at).imag(); }));
}

/// The power series of I, or with `sign` -1 of J, for `abs(x)` up to `reach`. With `harmonic`, each
/// term is weighted by two values of the digamma function, as the second kinds need.
Tensor powerSeries(int order, int sign, Tensor x, double reach, bool harmonic = false) {
  const double precision = x.dtype() == DType::Float64 ? 1e-18 : 1e-9;
  std::vector<double> coefficients;
  double term = 1;
  double digammas = order - (2 * std::numbers::egamma);
  for (int k = 1; std::abs(term) * std::pow(reach / 2, 2 * k) > precision; ++k) {
    coefficients.push_back(harmonic ? term * digammas : term);
    term *= static_cast<double>(sign) / (k * (k + order));
    digammas += (1.0 / k) + (1.0 / (k + order));
  }
  Tensor total = constant(coefficients.back(), x.dtype());
  for (size_t k = coefficients.size() - 1; k-- > 0;) {
    total = (total * (x * x * 0.25)) + coefficients[k];
  }
  return order == 0 ? total : total * x * 0.5;
}

/// What Y and K are multiples of near zero.
Tensor logarithmicSeries(int order, int sign, Tensor x) {
  const Tensor series = (log(x * 0.5) * powerSeries(order, sign, x, kNear)) -
                        (powerSeries(order, sign, x, kNear, true) * 0.5);
  return order == 0 ? series : where(equal(x, 0), sign * kInfinity, series + (sign / x));
}

Tensor withParity(int order, Tensor x, Tensor y) {
  return order == 0 ? y : math::negatedWhere(x < 0, y);
}

/// PyTorch's float64 results for J, Y and Ai are up to 3e-6 away from the true values.
void refuseFloat64(Tensor x) {
  require(x.dtype() != DType::Float64,
          "PyTorch's own float64 result has only about float32's accuracy, and its error cannot be "
          "reproduced; compute this in float32");
}

Tensor besselJ(int order, Tensor x) {
  refuseFloat64(x);
  const Tensor far = oscillation(order, abs(x), (order + 0.5) * pi / 2) * sqrt(2 / pi / abs(x));
  return where(abs(x) < kNear, powerSeries(order, -1, x, kNear), withParity(order, x, far));
}

Tensor besselY(int order, Tensor x) {
  refuseFloat64(x);
  const Tensor far = oscillation(order, x, (order + 1.5) * pi / 2) * sqrt(2 / pi / x);
  return where(x < kNear, logarithmicSeries(order, -1, x) * (2 / pi), far);
}

Tensor besselI(int order, Tensor x, bool scaled) {
  const Tensor size = abs(x);
  const Tensor near = powerSeries(order, 1, x, kNearForI);
  const Tensor far =
      fitted(size, kNearForI, [=](Real at) { return growingAmplitude(order, at); }) / sqrt(size);
  return where(size < kNearForI, scaled ? near * exp(-size) : near,
               withParity(order, x, scaled ? far : far * exp(size)));
}

Tensor besselK(int order, Tensor x, bool scaled) {
  const Tensor near = logarithmicSeries(order, 1, x) * (order == 0 ? -1 : 1);
  const Tensor far = decayingAmplitude(order, x) * sqrt(pi / 2 / x);
  return where(x < kNear, scaled ? near * exp(x) : near, scaled ? far : far * exp(-x));
}

/// Maclaurin's series, which follows from `y'' = x * y`.
Real airyNearZero(Real x) {
  Real even = 1 / (std::cbrt(9.0L) * std::tgamma(2.0L / 3));
  Real odd = -x / (std::cbrt(3.0L) * std::tgamma(1.0L / 3));
  Real total = even + odd;
  for (int n = 3; n < 60; n += 3) {
    even *= x * x * x / (n * (n - 1));
    odd *= x * x * x / (n * (n + 1));
    total += even + odd;
  }
  return total;
}

Tensor airy(Tensor x) {
  refuseFloat64(x);
  const double near = std::pow(1.5 * kNear, 2.0 / 3);
  const Tensor angle = abs(x) * sqrt(abs(x)) * (2.0 / 3);
  const Tensor far = where(x > 0, decayingAmplitude(1.0 / 3, angle) * exp(-angle) * 0.5,
                           oscillation(1.0 / 3, angle, pi / 4));
  const Tensor value = where(abs(x) < near, math::approximate(x, -near, near, airyNearZero),
                             far / sqrt(sqrt(abs(x)) * pi));
  return where(isInf(x), kNaN, value);
}

Tensor sphericalJ0(Tensor x) { return where(isInf(x), 0, where(equal(x, 0), 1, math::sin(x) / x)); }

}  // namespace

void addBessel(Registry& rules) {
  for (const int order : {0, 1}) {
    const auto add = [&](const char* stem, const char* suffix, const UnaryFunction& function) {
      addFloatingUnary(rules, message("special_", stem, order, suffix), function);
    };
    add("bessel_j", "", [=](Tensor x) { return besselJ(order, x); });
    add("bessel_y", "", [=](Tensor x) { return besselY(order, x); });
    add("i", "", [=](Tensor x) { return besselI(order, x, false); });
    add("i", "e", [=](Tensor x) { return besselI(order, x, true); });
    add("modified_bessel_i", "", [=](Tensor x) { return besselI(order, x, false); });
    add("modified_bessel_k", "", [=](Tensor x) { return besselK(order, x, false); });
    add("scaled_modified_bessel_k", "", [=](Tensor x) { return besselK(order, x, true); });
  }
  addFloatingUnary(rules, "i0", [](Tensor x) { return besselI(0, x, false); });
  addFloatingUnary(rules, "special_airy_ai", airy);
  addFloatingUnary(rules, "special_spherical_bessel_j0", sphericalJ0);
}

}  // namespace jit2onnx
