// The error function, the normal distribution, and their inverses.

#include "symbolic/algorithms/elementary.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using std::numbers::sqrt2;

/// `erfinv(x) / x` for the x at which `-log(1 - x * x)` is `depth`, by bisection.
long double inverseErfRatio(long double depth) {
  const long double x = std::sqrt(-std::expm1(-depth));
  const long double tail = std::exp(-depth) / (1 + x);
  long double low = 0;
  long double high = 32;
  for (int step = 0; step < 90; ++step) {
    const long double middle = (low + high) / 2;
    (x < 0.5 ? std::erf(middle) < x : std::erfc(middle) > tail) ? low = middle : high = middle;
  }
  return low / x;
}

/// `erfinv(x)`. The caller works out `1 - x * x` without cancellation.
Tensor inverseErf(Tensor x, Tensor oneMinusSquare) {
  // The ratio grows as the root of the depth. What remains is smooth in the depth's logarithm.
  const double deepest = x.dtype() == DType::Float64 ? 746 : 105;
  const Tensor stretch = 1 - log(oneMinusSquare);
  const Tensor rest = math::approximate(log(stretch), 0, std::log(deepest), [](long double v) {
    return inverseErfRatio(std::expm1(v)) / std::exp(v / 2);
  });
  return x * where(equal(oneMinusSquare, 0), kInfinity, sqrt(stretch) * rest);
}

Tensor normalDistribution(Tensor x) { return math::erfc(x / -sqrt2) * 0.5; }

Tensor logNormalDistribution(Tensor x) {
  const Tensor t = abs(x) / sqrt2;
  return where(x < 0, log(math::erfcx(t) * 0.5) - (t * t), math::log1p(math::erfc(t) * -0.5));
}

Tensor entropy(Tensor x) { return where(x < 0, -kInfinity, where(equal(x, 0), 0, -x * log(x))); }

}  // namespace

void addErrorFunctions(Registry& rules) {
  const auto add = [&](std::string_view names, Tensor (*function)(Tensor)) {
    addFloatingUnary(rules, names, function);
  };
  add("erf special_erf", math::erf);
  add("erfc special_erfc", math::erfc);
  add("special_erfcx", math::erfcx);
  add("erfinv special_erfinv", [](Tensor x) { return inverseErf(x, (1 - x) * (1 + x)); });
  add("special_ndtr", normalDistribution);
  add("special_log_ndtr", logNormalDistribution);
  add("special_ndtri", [](Tensor p) { return inverseErf((p * 2) - 1, p * (1 - p) * 4) * sqrt2; });
  add("special_entr", entropy);
}

}  // namespace jit2onnx
