#include "symbolic/algorithms/elementary.h"
#include "symbolic/algorithms/half_precision.h"
#include "symbolic/emit/open_points.h"
#include "symbolic/ops/shared/layer_sizes.h"
#include "symbolic/ops/shared/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

/// Whether ONNX's `type` serves `x`, with these numbers as its float32 attributes.
bool isNative(const char* type, Tensor x, std::initializer_list<Scalar> attributes = {}) {
  return supports(type, x.dtype()) && std::ranges::all_of(attributes, &Scalar::known) &&
         (x.dtype() != DType::Float64 || attributes.size() == 0);
}

Tensor relu(Call& call) {
  const Tensor x = self(call);
  if (isUnsigned(x.dtype())) return x;
  return keepingNaN(x, supports("Relu", x.dtype()) ? op("Relu", {x}) : maximum(x, 0));
}

Tensor between(Tensor x, const Scalar& low, const Scalar& high) {
  return clamped(x, low.tensor(x.dtype()), high.tensor(x.dtype()));
}

Tensor leaky(Tensor x, const Scalar& slope) {
  if (!isNative("LeakyRelu", x, {slope})) {
    return where(x > 0, x, cast(inMathType(x) * slope, x.dtype()));
  }
  return keepingNaN(x, op("LeakyRelu", {x}, {{"alpha", slope.real()}}));
}

Tensor randomLeaky(Call& call) {
  require(!call.flag("training"), "it draws random slopes in training mode; call eval() first");
  call.ignore({"generator"});
  const Tensor total =
      call.scalar("lower").tensor(DType::Float64) + call.scalar("upper").tensor(DType::Float64);
  return leaky(self(call), Scalar::of(total / 2));
}

Tensor prelu(Call& call) {
  const Tensor x = self(call);
  const Tensor weight = call.tensor("weight");
  if (x.rank() >= 2 && weight.numel() != 1) expectSize(x, 1, weight.numel(), "channels");
  const Tensor slope = x.rank() < 2 ? reshape(weight, {}) : alongAxis(flatten(weight), 1, x.rank());
  if (!isNative("PRelu", x)) return where(x > 0, x, x * slope);
  return keepingNaN(x, op("PRelu", {x, slope}));
}

/// `x` above zero, and `alpha * (exp(x * inputScale) - 1)` elsewhere.
Tensor exponentialLinear(Tensor x, const Scalar& alpha, const Scalar& inputScale) {
  if (inputScale.is(1) && isNative("Elu", x, {alpha})) {
    return keepingNaN(x, op("Elu", {x}, {{"alpha", alpha.real()}}));
  }
  return where(x > 0, x, cast(math::expm1(inMathType(x) * inputScale) * alpha, x.dtype()));
}

Tensor elu(Call& call) {
  const Tensor x = self(call);
  const Scalar scale = call.scalar("scale");
  const Tensor unscaled = exponentialLinear(scale.is(1) ? x : inMathType(x), call.scalar("alpha"),
                                            call.scalar("input_scale"));
  return cast(unscaled * scale, x.dtype());
}

Tensor selu(Call& call) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  const Tensor x = self(call);
  if (isNative("Selu", x, {kAlpha, kScale})) return keepingNaN(x, op("Selu", {x}));
  return exponentialLinear(x, kAlpha, 1) * kScale;
}

Tensor celu(Call& call) {
  const Scalar alpha = call.scalar("alpha");
  return exponentialLinear(self(call), alpha, Scalar::of(1 / alpha.tensor(DType::Float64)));
}

Tensor hardSigmoid(Tensor x) {
  if (!isNative("HardSigmoid", x, {1.0 / 6})) return between(x + 3, 0, 6) / 6;
  return keepingNaN(x, op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}));
}

Tensor hardSwish(Call& call) {
  const Tensor x = self(call);
  return isNative("HardSwish", x, {1.0 / 6}) ? op("HardSwish", {x}) : x * hardSigmoid(x);
}

Tensor geluOfEitherKind(Call& call) {
  const Tensor x = self(call);
  const std::string& kind = call.text("approximate");
  require(kind == "none" || kind == "tanh", "'", kind, "' is not an approximation of GELU");
  // ONNX defines Gelu by a function whose constants are float32.
  if (x.dtype() != DType::Float64 && supports("Gelu", x.dtype())) {
    return op("Gelu", {x}, {{"approximate", kind}});
  }
  if (kind == "tanh") {
    const Tensor wide = inMathType(x);
    const Tensor inner = (wide + (pow(wide, 3) * 0.044715)) * std::sqrt(2 / std::numbers::pi);
    return cast(wide * 0.5 * (math::tanh(inner) + 1), x.dtype());
  }
  return x.dtype() == DType::Float64 ? x * 0.5 * math::erfc(x / -std::numbers::sqrt2) : gelu(x);
}

Tensor softplus(Call& call) {
  const Tensor x = self(call);
  const Scalar beta = call.scalar("beta");
  const Scalar threshold = call.scalar("threshold");
  const Tensor smooth = math::softplus(x * beta) / beta;
  // From 17 on, the curve and the line round to the same float32.
  const bool meets = beta.is(1) && threshold.known() && threshold.real() >= 17;
  return meets && x.dtype() != DType::Float64 ? smooth : where(x * beta > threshold, x, smooth);
}

Tensor mish(Call& call) {
  const Tensor x = self(call);
  if (isNative("Mish", x) && targetSettles(OpenPoint::LogarithmOfExponential))
    return op("Mish", {x});
  const Tensor wide = inMathType(x);
  return cast(wide * math::tanh(math::softplus(wide)), x.dtype());
}

Tensor threshold(Call& call) {
  const Tensor x = self(call);
  return where(x <= call.scalar("threshold"), call.scalar("value"), x);
}

Tensor hardShrink(Call& call) {
  return where(abs(self(call)) <= call.scalar("lambd"), 0, self(call));
}

Tensor softShrink(Call& call) {
  const Tensor x = self(call);
  const Tensor bound = call.scalar("lambd").tensor(x.dtype());
  return x - clamped(x, -bound, bound);
}

Tensor glu(Call& call) {
  const Tensor x = self(call);
  const int64_t axis = call.axis("dim", x.rank());
  const Size half = floorDiv(x.size(axis), 2);
  const Tensors halves = split(x, axis, {half, half});
  return halves[0] * math::sigmoid(halves[1]);
}

Tensor softmaxInput(Call& call) {
  const Tensor x = self(call);
  const bool widens = call.has("half_to_float") && call.flag("half_to_float");
  return cast(x, call.dtypeOr(widens ? DType::Float32 : x.dtype()));
}

Tensor logSoftmax(Call& call) {
  return softmax(softmaxInput(call), call.integer("dim"), "LogSoftmax");
}

/// Gives zeros, not NaN, for a row that is all minus infinity.
Tensor safeSoftmax(Call& call) {
  const Tensor x = softmaxInput(call);
  const int64_t axis = call.integer("dim");
  return where(all(equal(x, -kInfinity), {axis}, true), 0, softmax(x, axis));
}

}  // namespace

void addActivations(Registry& rules) {
  const auto add = [&](std::string_view names, const Symbolic& symbolic) {
    return addPointwise(rules, names, symbolic);
  };
  add("relu", relu).takes({quantized::atSameScale()});
  add("relu6", [](Call& call) {
    return between(self(call), 0, 6);
  }).takes({quantized::atSameScale()});
  add("hardtanh", [](Call& call) {
    return between(self(call), call.scalar("min_val"), call.scalar("max_val"));
  }).takes({quantized::atSameScale()});
  add("leaky_relu", [](Call& call) {
    return leaky(self(call), call.scalar("negative_slope"));
  }).takes({quantized::atSameScale()});
  add("rrelu", randomLeaky);
  add("elu", elu);
  add("selu", selu);
  add("celu", celu);
  add("gelu", geluOfEitherKind).takes({quantized::atSameScale()});
  add("silu", [](Call& call) { return self(call) * math::sigmoid(self(call)); });
  add("mish", mish);
  add("softplus", roundedOnce(softplus));
  add("log_sigmoid", roundedOnce([](Call& call) { return -math::softplus(-self(call)); }));
  add("hardsigmoid", [](Call& call) {
    return hardSigmoid(self(call));
  }).takes({quantized::inUnitRange()});
  add("hardswish", hardSwish);
  add("threshold", roundedOnce(threshold)).takes({quantized::atSameScale()});
  add("hardshrink", hardShrink);
  add("softshrink", softShrink);
  rules.add("aten::prelu", prelu).pointwise().takes({jagged::prelu()});
  rules.add("aten::glu", roundedOnce(glu)).pointwise().takes({jagged::alongAxes()});

  const auto addSoftmax = [&](std::string_view names, Tensor (*symbolic)(Call&)) {
    for (const std::string& name : atenNames(names)) {
      rules.add(name, symbolic).contiguous().takes({jagged::normalizing()});
    }
  };
  addSoftmax("softmax _softmax special_softmax",
             [](Call& call) { return softmax(softmaxInput(call), call.integer("dim")); });
  addSoftmax("log_softmax _log_softmax special_log_softmax", logSoftmax);
  rules.add("aten::_safe_softmax", safeSoftmax).takes({jagged::alongAxes()});
}

}  // namespace jit2onnx
