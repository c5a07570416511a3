// Serves a call of an ordinary operator on quantized tensors, by wrapping its float rule.

#include "symbolic/forms/quantized/adapters.h"

#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::quantized {
namespace {

enum class ResultScale : uint8_t { Same, UnitRange, SignedRange };

Tensor firstQuantized(const Value& value) {
  return findTensor(value, [](Tensor x) { return isQuantized(x.dtype()); });
}

/// Runs the float rule, with each quantized argument replaced by what `open` makes of it.
Value runOpened(const Rule& rule, Call& call, Tensor (*open)(Tensor)) {
  Call plain = call;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (!firstQuantized(call.arguments()[i])) continue;
    plain.replace(i, mapTensors(call.arguments()[i],
                                [&](Tensor x) { return isQuantized(x.dtype()) ? open(x) : x; }));
  }
  Value result = applyRule(rule, plain);
  call.followCopy(plain);
  return result;
}

Value onIntegersOf(const Rule& rule, Call& call) {
  Value result = runOpened(rule, call, integersOf);
  const Tensor data = firstQuantized(call.arguments()[0]);
  if (!data) return result;
  return mapTensors(result,
                    [&](Tensor y) { return quantizedTensor(y, perTensorQuantizationOf(data)); });
}

Quantization resultQuantization(ResultScale scale, Tensor input) {
  const Quantization how = perTensorQuantizationOf(input);
  if (scale == ResultScale::Same) return how;
  require(how.integers != DType::Int32, "it is not supported on qint32");
  const int lowest = how.integers == DType::Int8 ? -128 : 0;
  return scale == ResultScale::UnitRange
             ? Quantization::perTensor(how.integers, 1.0 / 256, lowest)
             : Quantization::perTensor(how.integers, 2.0 / 256, lowest + 128);
}

Value onRealValues(const Rule& rule, Call& call, ResultScale scale) {
  const Tensor data = firstQuantized(call.arguments()[0]);
  // The target would take the source's scale, and its other views would not.
  const Tensor source = call.has("src") ? firstQuantized(call.value("src")) : Tensor();
  require(!data || !source || quantizationOf(source).sameAs(quantizationOf(data)),
          "it changes the scale of a tensor in place; use an out-of-place operator");
  if (scale != ResultScale::Same && call.name().ends_with('_')) {
    // Likewise. The target becomes a view at the new scale, of storage that nothing else can read.
    call.write("self", unreadableLike(data));
    call.aliases(Aliasing::View);
  }
  return mapTensors(runOpened(rule, call, dequantize), [&](Tensor y) {
    if (!isFloating(y.dtype())) return y;  // Indices, or the result of a comparison.
    require(static_cast<bool>(data), "it mixes quantized tensors with others");
    return quantize(y, resultQuantization(scale, data));
  });
}

/// PyTorch would give the `out` tensor another scale.
bool isOutForm(const Call& call) {
  const std::string& overload = call.overload();
  return call.has("out") || overload.starts_with("values") || overload == "dim_max" ||
         overload == "dim_min";
}

void requirePlainForm(const Call& call) {
  require(!call.has("dtype"), "it cannot change to or from a quantized dtype");
  require(!isOutForm(call), "its `out=` form is not supported on quantized tensors");
}

FormAdapter throughRealValues(ResultScale scale) {
  return {TensorForm::Quantized, [=](const Rule& rule, Call& call) {
            requirePlainForm(call);
            return onRealValues(rule, call, scale);
          }};
}

}  // namespace

FormAdapter asItIs() {
  return {TensorForm::Quantized, [](const Rule& rule, Call& call) { return rule.symbolic(call); }};
}

FormAdapter onIntegers() {
  return {TensorForm::Quantized, [](const Rule& rule, Call& call) {
            requirePlainForm(call);
            return onIntegersOf(rule, call);
          }};
}

FormAdapter atSameScale() { return throughRealValues(ResultScale::Same); }
FormAdapter inUnitRange() { return throughRealValues(ResultScale::UnitRange); }
FormAdapter inSignedRange() { return throughRealValues(ResultScale::SignedRange); }

}  // namespace jit2onnx::quantized
