// Linear layers and convolutions with quantized weights, static and dynamic.

#include "symbolic/forms/quantized/observers.h"
#include "symbolic/forms/quantized/packed.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"
#include "symbolic/target/integer_kernels.h"

namespace jit2onnx {
namespace {

/// What a fused operator does between its layer and the quantization of the result.
enum class Fused : uint8_t { Nothing, Relu, LeakyRelu, Tanh };

Tensor finished(Call& call, Fused fused, Tensor y, const Quantization& how) {
  if (fused == Fused::Relu) return quantizeRectified(y, how);
  if (fused == Fused::Tanh) y = op("Tanh", {y});
  if (fused == Fused::LeakyRelu) y = op("LeakyRelu", {y}, {{"alpha", call.real("negative_slope")}});
  return quantize(y, how);
}

/// The bias as integer kernels take it: int32, in steps of the input's scale times the weight's.
/// PyTorch keeps it in floats, so this is empty where such steps would overflow or be too coarse.
Tensor integerBias(const PackedLayer& layer, Tensor x, const Quantization& output) {
  const Tensor inputScale = perTensorQuantizationOf(x).scale;
  const Tensor weightScale = quantizationOf(layer.weight).scale;
  if (!layer.bias || !suitsIntegerBias(layer.bias, inputScale, weightScale, output.scale))
    return {};
  const Tensor scale = cast(inputScale, DType::Float32) * cast(weightScale, DType::Float32);
  return dequantize(quantizedTensor(
      cast(round(layer.bias / scale), DType::Int32),
      {DType::Int32, cast(scale, DType::Float64), fullLike(scale, 0, DType::Int64)}));
}

/// Gives `apply` the real input, weight and bias. The result has its channels on axis 1.
Tensor applyLayer(const PackedLayer& layer, Tensor x, const Quantization& output,
                  const std::function<Tensor(Tensor, Tensor, Tensor)>& apply) {
  const Tensor bias = integerBias(layer, x, output);
  const Tensor y = apply(dequantize(x), dequantize(layer.weight), bias);
  return layer.bias && !bias ? y + alongAxis(layer.bias, 1, y.rank()) : y;
}

/// On rows, since an integer kernel takes a bias from a Gemm, and not from a later Add.
Symbolic staticLinear(Fused fused) {
  return [=](Call& call) {
    const Tensor x = call.tensor("X");
    const PackedLayer layer = PackedLayer::from(call.value("W_prepack"));
    const Quantization output = requestedQuantization(call, x);
    Shape shape = x.shape();
    require(!shape.empty(), "its input needs an axis");
    const Size count = product(std::span(shape).first(shape.size() - 1));
    const Tensor rows =
        quantizedTensor(reshape(integersOf(x), {count, shape.back()}), perTensorQuantizationOf(x));
    const Tensor y = finished(call, fused, applyLayer(layer, rows, output, linear), output);
    shape.back() = y.size(1);
    return quantizedTensor(reshape(integersOf(y), shape), output);
  };
}

Symbolic rectifiedIf(bool relu, Tensor (*symbolic)(Call&)) {
  return [=](Call& call) { return relu ? op("Relu", {symbolic(call)}) : symbolic(call); };
}

Tensor dynamicLinear(Call& call) {
  return PackedLayer::from(call.value("W_prepack"))
      .dynamicLinear(call.tensor("X"), call.has("reduce_range") && call.flag("reduce_range"));
}

Tensor linearOfFloatsAtFixedScale(Call& call) {
  const Quantization how =
      Quantization::perTensor(DType::UInt8, call.scalar("X_scale"), call.scalar("X_zero_point"));
  return PackedLayer::from(call.value("W_prepack")).integerLinear(quantize(call.tensor("X"), how));
}

struct ConvolutionKind {
  int64_t spatial;
  bool transposed;
};

Tensor convolve(Call& call, ConvolutionKind kind, Tensor x, const Quantization& output) {
  // An older overload repeats these, and PyTorch reads the packed ones.
  call.ignore({"stride", "padding", "dilation", "groups"});
  PackedLayer layer =
      PackedLayer::from(call.value(call.has("weight") ? "weight" : "packed_weight"));
  if (layer.weight.rank() > kind.spatial + 2) {
    layer.weight =
        quantizedTensor(squeeze(integersOf(layer.weight), {2}), quantizationOf(layer.weight));
  }
  const auto last = [&](const Ints& numbers) {
    return Shape(numbers.end() - std::min(kind.spatial, std::ssize(numbers)), numbers.end());
  };
  return applyLayer(layer, x, output, [&](Tensor input, Tensor weight, Tensor bias) {
    return floatOperator("aten::convolution", {{"input", input},
                                               {"weight", weight},
                                               {"bias", bias},
                                               {"stride", last(layer.stride)},
                                               {"padding", last(layer.padding)},
                                               {"dilation", last(layer.dilation)},
                                               {"transposed", kind.transposed},
                                               {"output_padding", last(layer.outputPadding)},
                                               {"groups", layer.groups}})
        .tensor();
  });
}

Symbolic staticConvolution(ConvolutionKind kind, Fused fused) {
  return [=](Call& call) {
    const Tensor x = call.tensor("qx");
    const Quantization output = requestedQuantization(call, x);
    Tensor y = convolve(call, kind, x, output);
    if (const Tensor summand = call.optionalTensor("qaccum")) {
      y = y + dequantize(summand);
      // oneDNN leaves the result in this argument, or not, as its strides have it.
      call.write("qaccum", unreadableLike(summand));
    }
    return finished(call, fused, y, output);
  };
}

/// PyTorch rounds the result to the scale that it chose for the input.
Symbolic dynamicConvolution(ConvolutionKind kind) {
  return [=](Call& call) {
    const Tensor x = call.tensor("qx");
    const bool reduceRange =
        call.flag("reduce_range") && PackedLayer::from(call.value("packed_weight")).mayReduceRange;
    const Quantization how = dynamicQuantization(x, DType::UInt8, reduceRange);
    return dequantize(quantize(convolve(call, kind, quantize(x, how), how), how));
  };
}

PackedLayer packed(Call& call) {
  return {call.value(0).tensor(), call.value(1).isNone() ? Tensor() : call.value(1).tensor(),
          engineReducesRange()};
}

Value packConvolution(Call& call) {
  PackedLayer layer = packed(call);
  layer.stride = call.integers("stride");
  layer.padding = call.integers("padding");
  if (call.has("output_padding")) layer.outputPadding = call.integers("output_padding");
  layer.dilation = call.integers("dilation");
  layer.groups = call.integer("groups");
  return layer.toValue();
}

void addLinearLayers(Registry& rules) {
  for (const auto& [suffix, fused] : {std::pair("", Fused::Nothing),
                                      {"_relu", Fused::Relu},
                                      {"_leaky_relu", Fused::LeakyRelu},
                                      {"_tanh", Fused::Tanh}}) {
    addQuantized(rules, message("quantized::linear", suffix), staticLinear(fused)).contiguous();
  }
  for (const bool relu : {false, true}) {
    const char* fused = relu ? "_relu" : "";
    for (const char* suffix : {"_dynamic", "_dynamic_fp16"}) {
      addQuantized(rules, message("quantized::linear", fused, suffix),
                   rectifiedIf(relu, dynamicLinear))
          .contiguous();
    }
    addQuantized(rules,
                 message("quantized::linear_with_input_q_dq_qweight_dq", fused, "_output_fp32"),
                 rectifiedIf(relu, linearOfFloatsAtFixedScale))
        .contiguous();
  }
  addQuantized(rules, "quantized::linear_prepack",
               [](Call& call) { return packed(call).toValue(); });
  addQuantized(rules, "quantized::linear_unpack.", [](Call& call) {
    const PackedLayer layer = PackedLayer::from(call.value(0));
    return tuple({layer.weight, layer.bias});
  });
}

void addConvolutions(Registry& rules, ConvolutionKind kind) {
  const std::string name =
      message("quantized::conv", kind.transposed ? "_transpose" : "", kind.spatial, "d");
  addQuantized(rules, name, staticConvolution(kind, Fused::Nothing));
  addQuantized(rules, name + "_dynamic", dynamicConvolution(kind));
  addQuantized(rules, name + "_prepack", packConvolution);
  if (kind.transposed) return;
  addQuantized(rules, name + "_relu", staticConvolution(kind, Fused::Relu));
  if (kind.spatial != 2) return;
  addQuantized(rules, name + "_add", staticConvolution(kind, Fused::Nothing));
  addQuantized(rules, name + "_add_relu", staticConvolution(kind, Fused::Relu));
}

}  // namespace

void addQuantizedLayers(Registry& rules) {
  addLinearLayers(rules);
  for (const int64_t spatial : {1, 2, 3}) {
    for (const bool transposed : {false, true}) addConvolutions(rules, {spatial, transposed});
  }
}

}  // namespace jit2onnx
