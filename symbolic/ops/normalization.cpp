#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor perChannel(Tensor x, Tensor weight, Tensor bias) {
  return affine(x, weight ? alongAxis(weight, 1, x.rank()) : weight,
                bias ? alongAxis(bias, 1, x.rank()) : bias);
}

/// Normalizes by the batch's own statistics, and updates the running ones as PyTorch does.
Tensor batchStatisticsNorm(Call& call) {
  const Tensor input = call.tensor("input");
  const Tensor x = cast(input, mathType(input.dtype()));
  Ints axes = allAxes(x);
  axes.erase(axes.begin() + 1);
  if (call.has("running_mean")) {
    call.warn(
        "the model was traced in training mode, so it normalizes by each batch's statistics; call "
        "eval() on it and trace it again");
    const Tensor centered = x - mean(x, axes, true);
    const Scalar momentum = call.scalar("momentum");
    const auto update = [&](const char* name, Tensor statistic) {
      const Tensor old = call.tensor(name);
      call.write(name, old + ((cast(statistic, old.dtype()) - old) * momentum));
    };
    update("running_mean", mean(x, axes));
    update("running_var", sum(centered * centered, axes) / (reducedCount(x, axes) - 1));
  }
  return cast(perChannel(standardize(x, axes, call.scalar("eps")), call.optionalTensor("weight"),
                         call.optionalTensor("bias")),
              input.dtype());
}

Tensor batchNorm(Call& call) {
  call.ignore({"momentum"});
  if (call.flag("training")) return batchStatisticsNorm(call);
  const Tensor x = call.tensor("input");
  const auto parameter = [&](const char* name, int otherwise) {
    return call.has(name) ? cast(call.tensor(name), x.dtype())
                          : full({x.size(1)}, otherwise, x.dtype());
  };
  return op("BatchNormalization",
            {x, parameter("weight", 1), parameter("bias", 0), parameter("running_mean", 0),
             parameter("running_var", 1)},
            {{"epsilon", call.real("eps")}});
}

Tensor groupNorm(Call& call) {
  const Tensor x = call.tensor("input");
  const Size groups = call.size("num_groups");
  const Tensor grouped = reshape(
      x,
      {x.size(0), groups, floorDiv(x.size(1), groups) * product(std::span(x.shape()).subspan(2))});
  const Tensor normalized = reshape(standardize(grouped, {2}, call.scalar("eps")), x.shape());
  return perChannel(normalized, call.optionalTensor("weight"), call.optionalTensor("bias"));
}

Tensor weightNorm(Call& call) {
  const Tensor v = call.tensor("v");
  Ints axes = allAxes(v);
  if (call.integer("dim") != -1) axes.erase(axes.begin() + call.axis("dim", v.rank()));
  return v * (call.tensor("g") / sqrt(sum(v * v, axes, true)));
}

}  // namespace

void addNormalization(Registry& rules) {
  rules.add("aten::batch_norm", batchNorm).pointwise();
  rules.add("aten::group_norm", groupNorm).pointwise();
  rules.add("aten::_weight_norm", weightNorm);
  rules
      .add("aten::layer_norm",
           [](Call& call) {
             return layerNorm(call.tensor("input"), std::ssize(call.sizes("normalized_shape")),
                              call.optionalTensor("weight"), call.optionalTensor("bias"),
                              call.scalar("eps"));
           })
      .contiguous();
}

}  // namespace jit2onnx
