// Quantized activations, norms and pools. Each is an ordinary operator under another name, mostly
// with a scale and a zero point for its result.

#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

struct Wrapper {
  std::string name;
  std::string floatName;
  /// The float operator's arguments, after its first, that this one has under the same name.
  std::vector<std::string> passed = {};
  /// Those that it has under another name.
  std::vector<std::pair<std::string, std::string>> renamed = {};
  /// And those that it lacks.
  std::vector<std::pair<std::string, Value>> fixed = {};
  bool relu = false;
};

Tensor applyWrapper(const Wrapper& wrapper, Call& call) {
  const Tensor x = call.value(0).tensor();
  const Tensor real = dequantize(x);
  // Norms call their first argument `input`.
  std::vector<std::pair<std::string, Value>> arguments = {{"self", real}, {"input", real}};
  for (const std::string& name : wrapper.passed) {
    arguments.emplace_back(name, call.value(name));
  }
  for (const auto& [floatName, name] : wrapper.renamed) {
    arguments.emplace_back(floatName, call.value(name));
  }
  arguments.insert(arguments.end(), wrapper.fixed.begin(), wrapper.fixed.end());
  const Tensor y = floatOperator(wrapper.floatName, arguments).tensor();
  const Quantization how = requestedQuantization(call, x);
  return wrapper.relu ? quantizeRectified(y, how) : quantize(y, how);
}

void addWrapper(Registry& rules, const Wrapper& wrapper) {
  addQuantized(rules, wrapper.name, [=](Call& call) {
    call.ignore({"inplace"});  // PyTorch's `quantized::leaky_relu` does.
    return applyWrapper(wrapper, call);
  });
}

Tensor relu6(Call& call) {
  const Tensor y = applyWrapper({"", "aten::relu6"}, call);
  if (call.flag("inplace")) {  // The schema does not show this write.
    call.write("qx", y);
    call.aliases(Aliasing::Self);
  }
  return y;
}

/// PyTorch quantizes the slope above zero as it does the weight, so that slope need not be 1.
Tensor prelu(Call& call) {
  const Tensor input = call.tensor("qx");
  const Tensor weight = call.tensor("weight");
  const Tensor x = dequantize(input);
  const Tensor above =
      dequantize(quantize(constant(1, DType::Float32), perTensorQuantizationOf(weight)));
  const Tensor below =
      floatOperator("aten::prelu", {{"self", x}, {"weight", dequantize(weight)}}).tensor();
  return quantize(where(x > 0, x * above, below), requestedQuantization(call, input));
}

void addNormWrappers(Registry& rules) {
  const auto batchNorm = [](const std::string& name, bool relu) -> Wrapper {
    return {.name = name,
            .floatName = "aten::batch_norm",
            .passed = {"weight", "bias", "eps"},
            .renamed = {{"running_mean", "mean"}, {"running_var", "var"}},
            .fixed = {{"training", false}},
            .relu = relu};
  };
  addWrapper(rules, batchNorm("aten::quantized_batch_norm", false));
  for (const char* rank : {"", "1d", "2d", "3d"}) {
    addWrapper(rules, batchNorm(message("quantized::batch_norm", rank), false));
    addWrapper(rules, batchNorm(message("quantized::batch_norm", rank, "_relu"), true));
  }
  addWrapper(
      rules,
      {"quantized::layer_norm", "aten::layer_norm", {"normalized_shape", "weight", "bias", "eps"}});
  addWrapper(
      rules,
      {"quantized::group_norm", "aten::group_norm", {"num_groups", "weight", "bias", "eps"}});
  addWrapper(rules, {.name = "quantized::instance_norm",
                     .floatName = "aten::instance_norm",
                     .passed = {"weight", "bias", "eps"},
                     .fixed = {{"use_input_stats", true}}});
}

}  // namespace

void addQuantizedWrappers(Registry& rules) {
  const auto add = [&](const std::string& name, std::vector<std::string> passed) {
    addWrapper(rules, {"quantized::" + name, "aten::" + name, std::move(passed)});
  };
  add("hardswish", {});
  add("sigmoid", {});
  add("leaky_relu", {"negative_slope"});
  add("elu", {"alpha", "scale", "input_scale"});
  add("celu", {"alpha"});
  add("softmax", {"dim"});
  add("threshold", {"threshold", "value"});
  add("clamp", {"min", "max"});
  addQuantized(rules, "quantized::relu6", relu6);
  addQuantized(rules, "quantized::prelu", prelu);
  for (const int spatial : {1, 2, 3}) {
    const std::string pool = message("max_pool", spatial, "d");
    const std::vector<std::string> window = {"kernel_size", "stride", "padding", "dilation",
                                             "ceil_mode"};
    if (spatial < 3) add(pool, window);
    addWrapper(rules, {"aten::quantized_" + pool, "aten::" + pool, window});
  }
  addNormWrappers(rules);
}

}  // namespace jit2onnx
