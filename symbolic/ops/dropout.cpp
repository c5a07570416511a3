#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

enum class Dropped : uint8_t { Elements, Channels };

/// Inactive dropout returns its own input, although its schema shows no alias.
Symbolic dropout(Dropped unit, bool keepsMoments) {
  return [=](Call& call) {
    const Tensor x = call.value(0).tensor();
    const Scalar rate = call.scalar("p");
    if (!call.flag("train") || rate.is(0)) return x;
    call.warn(
        "the model has active dropout, so its results are random; if it was traced in training "
        "mode, call eval() on it and trace it again");
    call.aliases(Aliasing::Fresh);
    if (rate.is(1)) return x * 0;
    Shape shape = x.shape();
    if (unit == Dropped::Channels && shape.size() > 2) std::fill(shape.begin() + 2, shape.end(), 1);
    const Tensor draws = op("RandomUniformLike", {full(shape, 0, DType::Float32)});
    const Tensor kept = cast(draws >= rate, x.dtype());
    const double p = rate.real();
    if (!keepsMoments) return x * (kept / (1 - p));
    constexpr double kSeluFloor = 1.7580993408473766;  // Minus SELU's limit at minus infinity.
    const double scale = 1 / std::sqrt(((kSeluFloor * kSeluFloor * p) + 1) * (1 - p));
    return ((x * kept) + ((kept + (p - 1)) * kSeluFloor)) * scale;
  };
}

}  // namespace

void addDropout(Registry& rules) {
  rules.add("aten::dropout", dropout(Dropped::Elements, false)).aliases(Aliasing::Self);
  rules.add("aten::feature_dropout", dropout(Dropped::Channels, false)).aliases(Aliasing::Self);
  rules.add("aten::alpha_dropout", dropout(Dropped::Elements, true)).aliases(Aliasing::Self);
  rules.add("aten::feature_alpha_dropout", dropout(Dropped::Channels, true))
      .aliases(Aliasing::Self);
}

}  // namespace jit2onnx
