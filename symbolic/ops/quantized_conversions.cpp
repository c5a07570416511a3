// Operators that make a quantized tensor, take one apart, or ask about it.

#include "symbolic/forms/quantized/observers.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

DType requestedIntegers(Call& call) { return integerType(fromTorchCode(call.integer("dtype"))); }

Quantization perChannel(Call& call, DType integers, Tensor scales, Tensor zeroPoints) {
  const DType zeroType = isFloating(zeroPoints.dtype()) ? DType::Float32 : DType::Int64;
  return {integers, cast(scales, DType::Float64), cast(zeroPoints, zeroType),
          call.axis("axis", call.tensor("self").rank())};
}

Quantization perTensor(Call& call, DType integers) {
  return Quantization::perTensor(integers, call.scalar("scale"), call.scalar("zero_point"));
}

Value quantizePerTensor(Call& call) {
  const DType integers = requestedIntegers(call);
  if (!call.has("tensors")) return quantize(call.tensor("self"), perTensor(call, integers));
  Tensors all;
  for (const Tensor& x : call.tensors("tensors")) {
    const auto own = [&](const char* name) {
      return Scalar::of(select(call.tensor(name), 0, all.size()));
    };
    all.push_back(
        quantize(x, Quantization::perTensor(integers, own("scales"), own("zero_points"))));
  }
  return all;
}

Tensor quantizePerChannel(Call& call) {
  return quantize(
      call.tensor("self"),
      perChannel(call, requestedIntegers(call), call.tensor("scales"), call.tensor("zero_points")));
}

Quantization chosenAtRunTime(Call& call, DType integers) {
  return dynamicQuantization(call.tensor("self"), integers,
                             call.flag("reduce_range") && engineReducesRange());
}

Tensor quantizeDynamically(Call& call) {
  const Tensor x = call.tensor("self");
  if (call.dtypeOr(x.dtype()) != DType::Float16) {
    return quantize(x, chosenAtRunTime(call, requestedIntegers(call)));
  }
  call.ignore({"reduce_range"});
  if (x.dtype() == DType::Float16) call.aliases(Aliasing::ContiguousOrCopy);
  return cast(x, DType::Float16);
}

Value dequantizeAll(Call& call) {
  return mapTensors(call.value(0), [&](Tensor x) {
    if (isQuantized(x.dtype())) return dequantize(x);
    // PyTorch converts any other tensor to float32, and returns one that already is.
    if (x.dtype() == DType::Float32) {
      call.aliases(call.value(0).as<Tensor>() != nullptr ? Aliasing::Self : Aliasing::Unknown);
    }
    return cast(x, DType::Float32);
  });
}

/// Numbered as c10::QScheme.
int64_t schemeOf(const Quantization& how) {
  constexpr int64_t kPerTensor = 0;
  constexpr int64_t kPerChannel = 1;
  constexpr int64_t kFloatZeroPoints = 4;
  if (!how.isPerChannel()) return kPerTensor;
  return isFloating(how.zeroPoint.dtype()) ? kFloatZeroPoints : kPerChannel;
}

void addQuantizationQueries(Registry& rules) {
  const auto add = [&](const char* name, Value (*answer)(const Quantization&)) {
    addQuantized(rules, name,
                 [=](Call& call) { return answer(quantizationOf(call.tensor("self"))); });
  };
  using How = const Quantization&;
  add("aten::qscheme", [](How how) -> Value { return schemeOf(how); });
  add("aten::q_scale", [](How how) -> Value { return Scalar::of(how.scale); });
  add("aten::q_zero_point", [](How how) -> Value { return Scalar::of(how.zeroPoint); });
  add("aten::q_per_channel_axis", [](How how) -> Value { return how.axis; });
  add("aten::q_per_channel_zero_points", [](How how) -> Value { return how.zeroPoint; });
  add("aten::q_per_channel_scales", [](How how) -> Value {
    return isFloating(how.zeroPoint.dtype()) ? cast(how.scale, DType::Float32) : how.scale;
  });
}

}  // namespace

void addQuantizedConversions(Registry& rules) {
  addQuantized(rules, "aten::quantize_per_tensor", quantizePerTensor).pointwise();
  addQuantized(rules, "aten::quantize_per_channel", quantizePerChannel).since(13).pointwise();
  addQuantized(rules, "aten::quantize_per_tensor_dynamic", quantizeDynamically).contiguous();
  addQuantized(rules, "aten::dequantize", dequantizeAll).pointwise();
  addQuantized(rules, "aten::int_repr", [](Call& call) {
    return integersOf(call.tensor("self"));
  }).pointwise();
  addQuantized(rules, "aten::_make_per_tensor_quantized_tensor", [](Call& call) {
    const Tensor x = call.tensor("self");
    return quantizedTensor(x, perTensor(call, x.dtype()));
  }).pointwise();
  addQuantized(rules, "aten::_make_per_channel_quantized_tensor", [](Call& call) {
    const Tensor x = call.tensor("self");
    return quantizedTensor(
        x, perChannel(call, x.dtype(), call.tensor("scale"), call.tensor("zero_point")));
  }).contiguous();
  rules.add("aten::_choose_qparams_per_tensor", [](Call& call) {
    const Quantization how = chosenAtRunTime(call, DType::UInt8);
    return tuple({Scalar::of(how.scale), Scalar::of(how.zeroPoint)});
  });
  addQuantizationQueries(rules);
}

}  // namespace jit2onnx
