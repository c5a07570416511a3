// Fake quantization, which rounds floats as quantization would. It becomes QuantizeLinear and
// DequantizeLinear, so that a runtime can run a quantization-aware model on integers.

#include "symbolic/forms/quantized/observers.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// With no `axis`, the scale and the zero point have one element each.
Tensor fakeQuantize(Call& call, Tensor scale, Tensor zeroPoint, std::optional<int64_t> axis) {
  const Tensor x = call.tensor("self");
  const int64_t lowest = call.integer("quant_min");
  const int64_t highest = call.integer("quant_max");
  if (!axis || !isFloating(zeroPoint.dtype())) zeroPoint = cast(zeroPoint, DType::Int64);
  const Quantization how = {lowest < 0 ? DType::Int8 : DType::UInt8,
                            cast(axis ? scale : reshape(scale, {}), DType::Float64),
                            axis ? zeroPoint : reshape(zeroPoint, {}), axis.value_or(0)};
  const int64_t first = knownIntegers(lowestValue(how.integers))[0];
  const int64_t last = knownIntegers(highestValue(how.integers))[0];
  if (lowest < first || highest > last || isFloating(zeroPoint.dtype())) {
    const Tensor integers = minimum(maximum(unboundedIntegers(x, how), lowest), highest);
    return cast(realValues(integers, how), x.dtype());
  }
  Tensor integers = integersOf(quantize(x, how));
  if (lowest > first || highest < last) {
    const Tensor low = constant(lowest, how.integers);
    const Tensor high = constant(highest, how.integers);
    integers =
        opset() >= 12 ? op("Clip", {integers, low, high}) : minimum(maximum(integers, low), high);
  }
  return cast(dequantize(quantizedTensor(integers, how)), x.dtype());
}

std::optional<int64_t> channelAxis(Call& call, const char* argument) {
  if (!call.has(argument)) return std::nullopt;
  return call.axis(argument, call.tensor("self").rank());
}

Tensor fixedFakeQuantize(Call& call) {
  const auto parameter = [&](const char* name) {
    const Value& given = call.value(name);
    return given.as<Tensor>() != nullptr ? given.tensor() : given.scalar().tensor();
  };
  return fakeQuantize(call, parameter("scale"), parameter("zero_point"), channelAxis(call, "axis"));
}

/// Its zero points are trained as floats, and rounded for use.
Tensor learnableFakeQuantize(Call& call) {
  call.ignore({"grad_factor"});
  const Tensor zeroPoint =
      minimum(maximum(round(call.tensor("zero_point")), call.scalar("quant_min")),
              call.scalar("quant_max"));
  return fakeQuantize(call, call.tensor("scale"), cast(zeroPoint, DType::Int64),
                      channelAxis(call, "axis"));
}

/// Writing what is there already would make a module with no state look as if it had some.
void update(Call& call, const char* argument, Tensor content) {
  const Tensor old = call.tensor(argument);
  if (old.isConstant() && knownReals(old) == knownReals(content)) return;
  call.write(argument, reshape(cast(content, old.dtype()), old.shape()));
}

/// Even with its observer off, this derives the scale anew from the range that it has seen.
Tensor observingFakeQuantize(Call& call) {
  call.ignore({"averaging_const", "running_min", "running_max", "scale", "zero_point", "quant_min",
               "quant_max", "ch_axis", "per_row_fake_quant", "symmetric_quant"});
  require(!call.flag("observer_on"),
          "its observer is on, so each call changes the scale; first run "
          "model.apply(torch.ao.quantization.disable_observer)");
  if (!call.flag("fake_quant_on")) return call.tensor("self");
  const auto [scale, zeroPoint] = scalesAndZeroPointsFor(
      {call.tensor("running_min"), call.tensor("running_max"), call.integer("quant_min"),
       call.integer("quant_max"), call.flag("symmetric_quant")});
  update(call, "scale", scale);
  update(call, "zero_point", zeroPoint);
  return fakeQuantize(
      call, scale, zeroPoint,
      call.flag("per_row_fake_quant") ? channelAxis(call, "ch_axis") : std::nullopt);
}

}  // namespace

void addQuantizedFake(Registry& rules) {
  for (const auto& [kind, opset] : {std::pair("tensor", 10), {"channel", 13}}) {
    rules.add(message("aten::fake_quantize_per_", kind, "_affine"), fixedFakeQuantize)
        .since(opset)
        .pointwise();
    rules
        .add(message("aten::_fake_quantize_learnable_per_", kind, "_affine"), learnableFakeQuantize)
        .since(opset)
        .pointwise();
  }
  rules.add("aten::fused_moving_avg_obs_fake_quant", observingFakeQuantize).since(10).pointwise();
}

}  // namespace jit2onnx
