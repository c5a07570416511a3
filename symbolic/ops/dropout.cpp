#include "symbolic/algorithms/random.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

enum class Dropped : uint8_t { Elements, Channels };

Tensor drawSurvivors(Call& call, const Shape& shape) {
  call.warn(
      "the model has active dropout, so its results are random; if it was traced in training "
      "mode, call eval() on it and trace it again");
  return uniformDraws(shape) >= call.real("p");
}

Tensor rescaled(Tensor x, Tensor survivors, double rate) {
  return x * (cast(survivors, x.dtype()) * (rate == 1 ? 0 : 1 / (1 - rate)));
}

/// Inactive dropout returns its own input, although its schema shows no alias.
Symbolic dropout(Dropped unit, bool keepsMoments) {
  return [=](Call& call) {
    const Tensor x = call.value(0).tensor();
    const Scalar rate = call.scalar("p");
    if (!call.flag("train") || rate.is(0)) return x;
    call.aliases(Aliasing::Fresh);
    Shape shape = x.shape();
    if (unit == Dropped::Channels && shape.size() > 2) std::fill(shape.begin() + 2, shape.end(), 1);
    const Tensor survivors = drawSurvivors(call, shape);
    const double p = rate.real();
    if (!keepsMoments || p == 1) return rescaled(x, survivors, p);
    constexpr double kSeluFloor = 1.7580993408473766;  // Minus SELU's limit at minus infinity.
    const double scale = 1 / std::sqrt(((kSeluFloor * kSeluFloor * p) + 1) * (1 - p));
    const Tensor kept = cast(survivors, x.dtype());
    return ((x * kept) + ((kept + (p - 1)) * kSeluFloor)) * scale;
  };
}

/// Also gives the mask, and copies even when inactive.
Value nativeDropout(Call& call) {
  const Tensor x = call.tensor("input");
  const Scalar rate = call.scalar("p");
  if ((call.has("train") && !call.flag("train")) || rate.is(0)) {
    return tuple({x, fullLike(x, true, DType::Bool)});
  }
  const Tensor survivors = drawSurvivors(call, x.shape());
  return tuple({rescaled(x, survivors, rate.real()), survivors});
}

}  // namespace

void addDropout(Registry& rules) {
  rules.add("aten::dropout", dropout(Dropped::Elements, false))
      .aliases(Aliasing::Self)
      .takes({quantized::asItIs(), jagged::elementwise()});
  rules.add("aten::feature_dropout", dropout(Dropped::Channels, false))
      .aliases(Aliasing::Self)
      .takes({quantized::asItIs(), jagged::afterFirst(1)});
  rules.add("aten::alpha_dropout", dropout(Dropped::Elements, true))
      .aliases(Aliasing::Self)
      .takes({quantized::asItIs(), jagged::elementwise()});
  rules.add("aten::feature_alpha_dropout", dropout(Dropped::Channels, true))
      .aliases(Aliasing::Self)
      .takes({quantized::asItIs(), jagged::afterFirst(1)});
  rules.add("aten::native_dropout", nativeDropout).takes({jagged::elementwise()});
}

}  // namespace jit2onnx
