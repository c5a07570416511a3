#include "passes/legalize/quantization_fences.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/names.h"
#include "symbolic/target/fault.h"
#include "symbolic/target/integer_kernels.h"

namespace jit2onnx {
namespace {

bool is(const Node* node, std::string_view type) { return node != nullptr && node->type == type; }
bool dequantizes(const Node* node) { return is(node, "DequantizeLinear"); }
bool isLayer(const Node* node) {
  return is(node, "Conv") || is(node, "ConvTranspose") || is(node, "Gemm") || is(node, "MatMul");
}
bool transposesWeight(const Node& layer) {
  const auto* transposes = layer.find<int64_t>("transB");
  return transposes != nullptr && *transposes != 0;
}

/// These two are for QuantizeLinear and DequantizeLinear.
Tensor scaleOf(const Node* node) { return node->inputs[1]; }
bool isPerChannel(const Node* node) { return scaleOf(node).rank() > 0; }

/// Where a value comes from, past the nodes that the runtime may remove, fold or step over.
struct Origin {
  const Node* node = nullptr;
  /// A constant that was added on the way, and may become a layer's bias.
  Tensor addend = {};
};

Origin originOf(Tensor x) {
  static const NameSet kTransparent(
      "BatchNormalization Cast Clip Expand Flatten Identity MaxPool Pad Relu Reshape Slice Squeeze "
      "Transpose Unsqueeze");
  static const NameSet kArithmetic("Add Div Mul Sub");
  Origin origin;
  while ((origin.node = x.info().producer) != nullptr) {
    const Tensors& inputs = origin.node->inputs;
    if (kTransparent.contains(origin.node->type)) {
      x = inputs[0];
    } else if (kArithmetic.contains(origin.node->type) &&
               inputs[0].isConstant() != inputs[1].isConstant()) {
      const size_t known = inputs[0].isConstant() ? 0 : 1;
      if (is(origin.node, "Add")) origin.addend = inputs[known];
      x = inputs[1 - known];
    } else {
      break;
    }
  }
  return origin;
}

/// Between two quantizations, the runtime quantizes a layer's float weight and bias too.
bool keepsItsMeaning(const Origin& layer, Tensor outputScale) {
  const Tensors& inputs = layer.node->inputs;
  const Node* input = originOf(inputs[0]).node;
  if (!dequantizes(input)) return true;
  const Node* weight = originOf(inputs[1]).node;
  if (!dequantizes(weight)) return false;
  const Tensor bias = inputs.size() > 2 ? inputs[2] : layer.addend;
  if (!bias || dequantizes(originOf(bias).node)) return true;
  // It rounds the bias with Round, even at an opset that lacks it.
  return opset() >= 11 && suitsIntegerBias(bias, scaleOf(input), scaleOf(weight), outputScale);
}

bool isUnsafeToQuantize(const Node& quantization) {
  if (quantization.inputs[0].isConstant()) return false;
  if (isPerChannel(&quantization)) return true;  // No integer kernel has such a result.
  const Origin origin = originOf(quantization.inputs[0]);
  if (isLayer(origin.node)) return !keepsItsMeaning(origin, scaleOf(&quantization));
  // Two quantizations in a row would be merged into one, with a scale of its own.
  return dequantizes(origin.node) &&
         !std::ranges::equal(std::span(origin.node->inputs).subspan(1),
                             std::span(quantization.inputs).subspan(1), &Tensor::is);
}

/// A tensor that is dequantized per channel, and maybe transposed afterwards.
struct Channels {
  const Node* dequantization;
  int64_t axis;
};

std::optional<Channels> channelsOf(Tensor x) {
  const Node* node = x.info().producer;
  if (dequantizes(node) && isPerChannel(node)) {
    const auto* axis = node->find<int64_t>("axis");
    return Channels{node, axis == nullptr ? 1 : *axis};
  }
  if (!is(node, "Transpose") && !is(node, "Identity")) return std::nullopt;
  std::optional<Channels> channels = channelsOf(node->inputs[0]);
  if (const auto* order = node->find<Ints>("perm"); channels && order != nullptr) {
    channels->axis = std::ranges::find(*order, channels->axis) - order->begin();
  }
  return channels;
}

/// Integer kernels take scales per channel only for a bias, or for the outputs of a weight.
bool takesChannels(const Node& reader, size_t position, const Channels& channels) {
  const Tensors& parts = channels.dequantization->inputs;
  if (!isLayer(&reader) || position == 0 || !parts[0].isConstant()) return false;
  if (position == 2) return parts[0].dtype() == DType::Int32;
  if (is(&reader, "Conv")) {
    if (channels.axis != 0 || parts.size() < 3 || !parts[2].isConstant()) return false;
    const Ints zeroPoints = knownIntegers(parts[2]);
    return std::ranges::adjacent_find(zeroPoints, std::not_equal_to()) == zeroPoints.end();
  }
  return parts[0].rank() == 2 && channels.axis == (transposesWeight(reader) ? 0 : 1);
}

/// A product of floats with a quantized weight would have those floats quantized too.
bool isWeightOnlyProduct(const Node& node) {
  if (!is(&node, "MatMul") && (!is(&node, "Gemm") || transposesWeight(node))) return false;
  const Node* input = node.inputs[0].info().producer;
  while (is(input, "Identity")) input = input->inputs[0].info().producer;
  const Node* weight = originOf(node.inputs[1]).node;
  return !dequantizes(input) && dequantizes(weight) && weight->inputs[0].isConstant();
}

bool needsFence(const Node& node, size_t position) {
  if (is(&node, "Transpose") || is(&node, "Identity") || is(&node, "Shape")) return false;
  if (position == 0 && is(&node, "QuantizeLinear") && isUnsafeToQuantize(node)) return true;
  if (position == 1 && isWeightOnlyProduct(node)) return true;
  const std::optional<Channels> channels = channelsOf(node.inputs[position]);
  return channels && !takesChannels(node, position, *channels);
}

}  // namespace

void fenceUnsafeIntegerFusions(Draft& graph) {
  if (!hasFault(Fault::UnsafeIntegerFusions) ||
      !hasAnyNode(*graph.main, NameSet("DequantizeLinear QuantizeLinear")))
    return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const Tensor input = node.inputs[position];
      if (!input || input.isSequence() || !isFloating(input.dtype())) continue;
      if (!needsFence(node, position)) continue;
      rewriter.replaceInput(position, op("Max", {input, lowestValue(input.dtype())}));
    }
  });
}

}  // namespace jit2onnx
