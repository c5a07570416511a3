#include "symbolic/forms/quantized/quantize.h"

#include <algorithm>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/forms/quantized/adapters.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/ir/quantized_constant.h"
#include "symbolic/registry/promotion.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// A scale or a zero point, ready to broadcast against `x`.
Tensor beside(Tensor x, Tensor parameter, const Quantization& how) {
  const Tensor narrow = cast(parameter, DType::Float32);
  return how.isPerChannel() ? alongAxis(narrow, how.axis, x.rank()) : narrow;
}

Tensor linearOperator(const char* type, Tensor x, const Quantization& how) {
  needOpset(10, "quantization");
  Attributes attributes;
  if (how.isPerChannel()) {
    needOpset(13, "per-channel quantization");
    attributes.emplace_back("axis", how.axis);
  }
  const Tensor zeroPoint =
      how.integers == DType::Int32 ? Tensor() : cast(how.zeroPoint, how.integers);
  return op(type, {x, cast(how.scale, DType::Float32), zeroPoint}, attributes);
}

bool isAlways(Tensor zeroPoint, int64_t value) {
  return zeroPoint.isConstant() &&
         std::ranges::all_of(knownIntegers(zeroPoint), [&](int64_t each) { return each == value; });
}

/// Whether `how` has the scale and zero point of that DequantizeLinear.
bool undoes(const Quantization& how, const Node& dequantization) {
  const Tensors& inputs = dequantization.inputs;
  return !how.isPerChannel() && inputs.size() == 3 &&
         inputs[1].is(cast(how.scale, DType::Float32)) &&
         inputs[2].is(cast(how.zeroPoint, how.integers));
}

}  // namespace

Tensor unboundedIntegers(Tensor x, const Quantization& how) {
  const Tensor steps = cast(x, DType::Float32) * (1 / beside(x, how.scale, how));
  const Tensor zeroPoint = beside(x, how.zeroPoint, how);
  return isFloating(how.zeroPoint.dtype()) ? round(steps + zeroPoint) : round(steps) + zeroPoint;
}

Tensor realValues(Tensor integers, const Quantization& how) {
  return (cast(integers, DType::Float32) - beside(integers, how.zeroPoint, how)) *
         beside(integers, how.scale, how);
}

Tensor quantize(Tensor x, const Quantization& how) {
  x = cast(x, DType::Float32);
  if (how.integers == DType::Int32 || isFloating(how.zeroPoint.dtype())) {
    const auto wide = [](Tensor value) { return cast(value, DType::Float64); };
    const Tensor above = maximum(wide(unboundedIntegers(x, how)), wide(lowestValue(how.integers)));
    return quantizedTensor(cast(minimum(above, wide(highestValue(how.integers))), how.integers),
                           how);
  }
  const Node* earlier = producerIf(x, "DequantizeLinear");
  if (earlier != nullptr && undoes(how, *earlier)) {
    return quantizedTensor(earlier->inputs[0], how);
  }
  return quantizedTensor(linearOperator("QuantizeLinear", x, how), how);
}

Tensor safeFromSaturation(Tensor weight) {
  const Tensor integers = integersOf(weight);
  if (!hasFault(Fault::Int8ProductsSaturate) || integers.dtype() != DType::Int8 ||
      !integers.isConstant() || integers.rank() < 2) {
    return weight;
  }
  const Quantization how = quantizationOf(weight);
  return quantizedTensor(shiftedToUnsigned(integers),
                         {DType::UInt8, how.scale, how.zeroPoint + 128, how.axis});
}

Tensor dequantize(Tensor quantized) {
  quantized = safeFromSaturation(quantized);
  const Tensor integers = integersOf(quantized);
  const Quantization how = quantizationOf(quantized);
  if (isFloating(how.zeroPoint.dtype()) ||
      (how.integers == DType::Int32 && !isAlways(how.zeroPoint, 0))) {
    return realValues(integers, how);
  }
  return linearOperator("DequantizeLinear", integers, how);
}

Tensor quantizeRectified(Tensor x, const Quantization& how) {
  const bool isImplied = isAlways(how.zeroPoint, knownIntegers(lowestValue(how.integers))[0]);
  return quantize(isImplied ? x : op("Relu", {x}), how);
}

Quantization dynamicQuantization(Tensor x, DType integers, bool reduceRange) {
  constexpr double kSmallestScale = 6.1e-5F;
  constexpr double kScaleOfNothing = 0.1;
  require(byteSize(integers) == 1, "only quint8 and qint8 can be chosen at run time");
  const int64_t lowest = knownIntegers(lowestValue(integers))[0] / (reduceRange ? 2 : 1);
  const int64_t highest = knownIntegers(highestValue(integers))[0] / (reduceRange ? 2 : 1);
  const auto extreme = [&](const char* type) {
    return cast(reduce(type, x, allAxes(x), false), DType::Float64);
  };
  const Tensor low = minimum(extreme("ReduceMin"), 0);
  const Tensor exact = (maximum(extreme("ReduceMax"), 0) - low) / (highest - lowest);
  // PyTorch's test is whether the inverse of the scale overflows a float32.
  const Tensor isUsable = exact > 1.0 / std::numeric_limits<float>::max();
  const Tensor zeroPoint =
      where(isUsable, round(lowest - (low / exact)), lowest == 0 ? lowest : highest);
  return {integers, where(isUsable, maximum(exact, kSmallestScale), kScaleOfNothing),
          cast(zeroPoint, DType::Int64)};
}

Rule& addQuantized(Registry& rules, const std::string& name, Symbolic symbolic) {
  return rules.add(name, std::move(symbolic)).since(10).takes({quantized::asItIs()});
}

Quantization requestedQuantization(Call& call, Tensor input) {
  const Quantization like = perTensorQuantizationOf(input);
  if (call.has("out")) return quantizationOf(call.tensor("out"));
  const auto firstOf = [&](std::initializer_list<const char*> names, Tensor otherwise) {
    for (const char* name : names) {
      if (call.has(name)) return call.scalar(name).tensor(otherwise.dtype());
    }
    return otherwise;
  };
  // `quantized::elu` has both an `output_scale` and a `scale`.
  return {like.integers, firstOf({"output_scale", "Y_scale_i", "scale"}, like.scale),
          firstOf({"output_zero_point", "Y_zero_point_i", "zero_point"}, like.zeroPoint)};
}

Value floatOperator(const std::string& name,
                    const std::vector<std::pair<std::string, Value>>& arguments) {
  Signature signature = {name, "", {}};
  Values values;
  for (const auto& [argument, value] : arguments) {
    signature.arguments.push_back(argument);
    values.push_back(value);
  }
  const Rule* rule = builtInRules().find(name, "", false, opset());
  require(rule != nullptr, "it needs ", name, ", which is not supported");
  Call call(signature, std::move(values));
  return applyRule(*rule, call);
}

Value mapTensors(const Value& value, const std::function<Tensor(Tensor)>& convert) {
  return mapLeaves(value, [&](const Value& leaf) -> Value {
    const auto* sequence = leaf.as<Sequence>();
    require(sequence == nullptr || !sequence->data.isSequence(),
            "a list of quantized tensors must have a length that is known at export time");
    return leaf.as<Tensor>() != nullptr ? convert(leaf.tensor()) : leaf;
  });
}

}  // namespace jit2onnx
