#include "symbolic/build/integer_fusion.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "symbolic/build/arithmetic.h"
#include "symbolic/core/builder.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/op.h"
#include "symbolic/core/quantized_constants.h"

namespace jit2onnx {
namespace {

bool targetsOnnxRuntime() { return builder().settings().onnxRuntimeKernelsOnly; }

bool isWeight(Tensor integers) {
  return integers.isConstant() && integers.rank() > 1 && byteSize(integers.dtype()) == 1;
}

/// Where a value comes from, past the nodes that ONNX Runtime may remove, fold or step over.
struct Origin {
  const Node* node = nullptr;
  /// A constant that was added on the way, and may become a layer's bias.
  Tensor addend = {};

  bool is(std::string_view type) const { return node != nullptr && node->type == type; }
  bool isDequantized() const { return is("DequantizeLinear"); }
  bool isLayer() const { return is("Conv") || is("ConvTranspose") || is("Gemm") || is("MatMul"); }
};

Origin originOf(Tensor x) {
  static const std::set<std::string_view> kTransparent = {"BatchNormalization",
                                                          "Cast",
                                                          "Clip",
                                                          "Expand",
                                                          "Flatten",
                                                          "Identity",
                                                          "MaxPool",
                                                          "Pad",
                                                          "Relu",
                                                          "Reshape",
                                                          "Slice",
                                                          "Squeeze",
                                                          "Transpose",
                                                          "Unsqueeze"};
  Origin origin;
  while ((origin.node = x.info().producer) != nullptr) {
    const Tensors& inputs = origin.node->inputs;
    if (kTransparent.contains(origin.node->type)) {
      x = inputs[0];
    } else if ((origin.is("Add") || origin.is("Mul") || origin.is("Sub") || origin.is("Div")) &&
               inputs[0].isConstant() != inputs[1].isConstant()) {
      const size_t known = inputs[0].isConstant() ? 0 : 1;
      if (origin.is("Add")) origin.addend = inputs[known];
      x = inputs[1 - known];
    } else {
      break;
    }
  }
  return origin;
}

bool isSafeToFuse(const Origin& layer, const Quantization& output) {
  const Tensors& inputs = layer.node->inputs;
  const Origin input = originOf(inputs[0]);
  if (!input.isDequantized()) return true;
  const Origin weight = originOf(inputs[1]);
  if (!weight.isDequantized()) return false;
  const Tensor bias = inputs.size() > 2 ? inputs[2] : layer.addend;
  if (!bias || originOf(bias).isDequantized()) return true;
  // It quantizes a float bias with Round, even at an opset that lacks it.
  const Tensor inputScale = input.node->inputs[1];
  return opset() >= 11 && inputScale.rank() == 0 &&
         suitsIntegerBias(bias, inputScale * weight.node->inputs[1], output.scale);
}

}  // namespace

bool undoes(const Quantization& how, const Node& dequantization) {
  const Tensors& inputs = dequantization.inputs;
  return inputs.size() == 3 && inputs[1].is(cast(how.scale, DType::Float32)) &&
         inputs[2].is(cast(how.zeroPoint, how.integers));
}

bool suitsIntegerBias(Tensor bias, Tensor scale, Tensor outputScale) {
  constexpr double kLargest = 1 << 30;  // Leaves room for the sum of products.
  if (!bias.isConstant() || !scale.isConstant() || !outputScale.isConstant() ||
      outputScale.rank() > 0 || (scale.rank() > 0 && scale.shape() != bias.shape())) {
    return false;
  }
  const std::vector<double> values = knownReals(bias);
  const std::vector<double> steps = knownReals(scale);
  const double coarsest = knownReals(outputScale)[0];
  for (size_t i = 0; i < values.size(); ++i) {
    const double step = steps[i % steps.size()];
    const bool fits = std::abs(values[i] / step) < kLargest;
    if (!fits || (step > coarsest && values[i] != 0)) return false;
  }
  return true;
}

Tensor apartFromFusion(Tensor x, const Quantization& how) {
  if (!targetsOnnxRuntime() || x.isConstant()) return x;
  const Origin origin = originOf(x);
  const bool isAtRisk = origin.isLayer() ? !isSafeToFuse(origin, how)
                                         : origin.isDequantized() && !undoes(how, *origin.node);
  return isAtRisk ? maximum(x, -kInfinity) : x;
}

Tensor safeFromSaturation(Tensor weight) {
  const Tensor integers = integersOf(weight);
  if (!targetsOnnxRuntime() || integers.dtype() != DType::Int8 || !isWeight(integers))
    return weight;
  const Quantization how = quantizationOf(weight);
  return quantizedTensor(shiftedToUnsigned(integers),
                         {DType::UInt8, how.scale, how.zeroPoint + 128, how.axis});
}

bool isUnevenWeight(Tensor quantized) {
  const Tensor zeroPoint = quantizationOf(quantized).zeroPoint;
  if (!targetsOnnxRuntime() || !isWeight(integersOf(quantized)) || !zeroPoint.isConstant()) {
    return false;
  }
  const Ints all = knownIntegers(zeroPoint);
  return std::ranges::adjacent_find(all, std::not_equal_to()) != all.end();
}

}  // namespace jit2onnx
