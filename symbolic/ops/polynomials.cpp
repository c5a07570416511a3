// Orthogonal polynomials. Each element may have its own degree, so they run their three-term
// recurrence in a loop, up to the highest degree.

#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// The polynomial of degree `k + 1`, from those of degrees `k` and `k - 1`.
using Recurrence = std::function<Tensor(Tensor k, Tensor current, Tensor previous)>;

/// `first` is the polynomial of degree 1. Degree 0 gives 1, and a negative degree gives 0.
Tensor evaluate(Tensor first, Tensor degree, const Recurrence& next) {
  degree = trunc(degree);
  const auto isPending = [&](Size trip, const Tensors& state) {
    return (degree > trip + 1) & ~isNaN(state[0]);
  };
  const Tensors last = repeatWhileAny(
      {first, fullLike(degree, 1, first.dtype())}, isPending,
      [&](Size trip, const Tensors& state) -> Tensors {
        const Tensor k = Scalar(trip + 1).tensor(first.dtype());
        return {where(isPending(trip, state), next(k, state[0], state[1]), state[0]), state[0]};
      });
  return where(degree > 0, last[0], cast(equal(degree, 0), first.dtype()));
}

/// The four kinds differ only in their polynomial of degree 1, `first`.
Tensor chebyshev(Tensor x, Tensor degree, Tensor first) {
  // Between -1 and 1 there is a closed form, whose cost does not grow with the degree.
  const Tensor isClosed = (abs(x) <= 1) & (degree > 8);
  const Tensor n = trunc(cast(degree, DType::Float64));
  const Tensor angle = math::acos(cast(abs(x), DType::Float64));
  const Tensor sineRatio = where(angle > 0, math::sin(n * angle) / math::sin(angle), n);
  const Tensor lead = cast(math::negatedWhere(x < 0, first - x), DType::Float64);
  const Tensor closed = math::negatedWhere((x < 0) & (floor(n / 2) < n / 2),
                                           math::cos(n * angle) + (lead * sineRatio));
  const Tensor recurred = evaluate(first, where(isClosed, 0, degree),
                                   [&](Tensor, Tensor p, Tensor q) { return (x * 2 * p) - q; });
  return where(isClosed, cast(closed, x.dtype()), recurred);
}

/// A degree that is not finite counts as negative, as in PyTorch.
void addPolynomial(Registry& rules, const std::string& name, const BinaryFunction& function) {
  addFloatingBinary(rules, name, [=](Tensor x, Tensor degree) {
    return function(x, where(degree < kInfinity, degree, -1));
  });
}

void addChebyshev(Registry& rules, const std::string& kind, int slope, int offset) {
  const auto function = [=](Tensor x, Tensor degree) {
    return chebyshev(x, degree, (x * slope) + offset);
  };
  addPolynomial(rules, "special_chebyshev_polynomial_" + kind, function);
  addPolynomial(rules, "special_shifted_chebyshev_polynomial_" + kind,
                [=](Tensor x, Tensor degree) { return function((x * 2) - 1, degree); });
}

/// `scale` is 2 for the physicists' polynomials, and 1 for the probabilists'.
Tensor hermite(Tensor x, Tensor degree, int scale) {
  // PyTorch gives NaN for the degrees at which it expects an overflow.
  const Tensor tooHigh = trunc(degree) > (x.dtype() == DType::Float64 ? 512 : 128);
  const Tensor value =
      evaluate(x * scale, where(tooHigh, 0, degree),
               [&](Tensor k, Tensor p, Tensor q) { return (x * scale * p) - (k * scale * q); });
  return where(tooHigh, kNaN, value);
}

Tensor laguerre(Tensor x, Tensor degree) {
  return evaluate(1 - x, degree, [&](Tensor k, Tensor p, Tensor q) {
    return ((((k * 2) + (1 - x)) * p) - (k * q)) / (k + 1);
  });
}

Tensor legendre(Tensor x, Tensor degree) {
  return evaluate(x, degree, [&](Tensor k, Tensor p, Tensor q) {
    return ((((k * 2) + 1) * x * p) - (k * q)) / (k + 1);
  });
}

}  // namespace

void addPolynomials(Registry& rules) {
  addChebyshev(rules, "t", 1, 0);
  addChebyshev(rules, "u", 2, 0);
  addChebyshev(rules, "v", 2, -1);
  addChebyshev(rules, "w", 2, 1);
  addPolynomial(rules, "special_hermite_polynomial_h",
                [](Tensor x, Tensor degree) { return hermite(x, degree, 2); });
  addPolynomial(rules, "special_hermite_polynomial_he",
                [](Tensor x, Tensor degree) { return hermite(x, degree, 1); });
  addPolynomial(rules, "special_laguerre_polynomial_l", laguerre);
  addPolynomial(rules, "special_legendre_polynomial_p", legendre);
}

}  // namespace jit2onnx
