#include "symbolic/emit/quantized.h"

#include "symbolic/ir/draft.h"
#include "symbolic/ir/onnx_operators.h"
#include "symbolic/ir/quantized_constant.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

constexpr auto kQuantizedNode = "Quantized";

bool isQuantizedTensor(Tensor x) { return x && isQuantized(x.dtype()); }

/// The integers, the scale and the zero point.
Tensors partsOfQuantized(Tensor x) {
  require(isQuantized(x.dtype()), "it needs a quantized tensor, and was given one of ", x.dtype());
  if (x.isConstant()) return partsOfQuantizedConstant(x);
  const Node* node = producerIf(x, kQuantizedNode);
  require(node != nullptr,
          "an earlier operator may have overwritten this quantized tensor; give that operator a "
          "clone() of it");
  return node->inputs;
}

int64_t channelAxis(Tensor x) {
  return x.isConstant() ? channelAxisOfConstant(x) : *x.info().producer->find<int64_t>("axis");
}

}  // namespace

Quantization Quantization::perTensor(DType integers, const Scalar& scale, const Scalar& zeroPoint) {
  return {integers, scale.tensor(DType::Float64), zeroPoint.tensor(DType::Int64)};
}

bool Quantization::sameAs(const Quantization& other) const {
  return integers == other.integers && scale.is(other.scale) && zeroPoint.is(other.zeroPoint) &&
         axis == other.axis;
}

Tensor quantizedTensor(Tensor integers, const Quantization& how) {
  TensorType type = integers.type();
  type.dtype = quantizedType(integers.dtype());
  return draft().addPlaceholder(
      {kQuantizedNode, {integers, how.scale, how.zeroPoint}, {{"axis", how.axis}}}, type);
}

Tensor integersOf(Tensor quantized) { return partsOfQuantized(quantized)[0]; }

Quantization quantizationOf(Tensor quantized) {
  const Tensors parts = partsOfQuantized(quantized);
  return {parts[0].dtype(), parts[1], parts[2], channelAxis(quantized)};
}

Quantization perTensorQuantizationOf(Tensor quantized) {
  const Quantization how = quantizationOf(quantized);
  require(!how.isPerChannel(),
          "it is not supported on a tensor that is quantized per channel; dequantize() it first");
  return how;
}

Tensor unreadableLike(Tensor quantized) {
  return draft().addPlaceholder({"Unreadable"}, quantized.type());
}

bool movesQuantized(std::string_view type, const Tensors& inputs) {
  return std::ranges::any_of(inputs, isQuantizedTensor) && onlyMovesElements(type);
}

Tensors onIntegers(const Tensors& inputs, const std::function<Tensors(Tensors)>& emit) {
  const Quantization how =
      perTensorQuantizationOf(*std::ranges::find_if(inputs, isQuantizedTensor));
  Tensors integers = inputs;
  for (Tensor& x : integers) {
    if (!isQuantizedTensor(x)) continue;
    require(quantizationOf(x).sameAs(how),
            "it mixes tensors whose scales or zero points may differ; dequantize() them first");
    x = integersOf(x);
  }
  Tensors outputs = emit(std::move(integers));
  for (Tensor& output : outputs) output = quantizedTensor(output, how);
  return outputs;
}

Tensors withQuantizedApart(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& x : tensors) {
    if (isQuantized(x.dtype())) {
      const Quantization how = perTensorQuantizationOf(x);
      parts.insert(parts.end(), {integersOf(x), how.scale, how.zeroPoint});
    } else {
      parts.push_back(x);
    }
  }
  return parts;
}

Tensor withQuantizedTogether(
    const TensorType& type, const std::function<Tensor(const TensorType&, const char*)>& makePart) {
  if (!isQuantized(type.dtype)) return makePart(type, "");
  require(type.container == TensorType::Container::None,
          "a list of quantized tensors must have a length that is known at export time");
  const Tensor integers = makePart({integerType(type.dtype), type.dims}, "");
  const Tensor scale = makePart(TensorType::of(DType::Float64, {}), ".scale");
  const Tensor zeroPoint = makePart(TensorType::of(DType::Int64, {}), ".zero_point");
  return quantizedTensor(integers, {integers.dtype(), scale, zeroPoint});
}

}  // namespace jit2onnx
