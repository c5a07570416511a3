#include "symbolic/emit/moments.h"
#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/layer_sizes.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// In the dtype that PyTorch computes in, with the reduced axes kept.
struct Moments {
  Tensor mean;
  Tensor variance;

  Moments(Tensor x, const Ints& axes) {
    x = cast(x, mathType(x.dtype()));
    mean = jit2onnx::mean(x, axes, true);
    variance = jit2onnx::mean((x - mean) * (x - mean), axes, true);
    // PyTorch's norms give 0 for the mean of nothing.
    const Scalar empty = isEqual(reducedCount(x, axes), 0);
    if (!empty.is(0)) mean = where(empty.tensor(), 0, mean);
  }
};

/// For a half input, statistics are float32 if the parameters are.
DType statisticsType(Call& call) {
  for (const char* name : {"weight", "bias", "running_mean"}) {
    if (call.has(name)) return call.tensor(name).dtype();
  }
  return call.tensor("input").dtype();
}

/// The `native_` forms also give the mean and the reciprocal standard deviation.
Values withStatistics(Call& call, Tensor y, const Moments& moments, const Shape& shape) {
  const DType dtype = statisticsType(call);
  const Tensor inverseDeviation = 1 / sqrt(moments.variance + call.scalar("eps"));
  return {y, cast(reshape(moments.mean, shape), dtype),
          cast(reshape(inverseDeviation, shape), dtype)};
}

/// Whether adding `bias` may bring back into range a product that has overflowed in float16.
bool mayCancelOverflow(Tensor bias) {
  constexpr double kLastStep = 32;  // Between the largest two float16 numbers.
  const auto isLarge = [](double value) { return std::abs(value) > kLastStep; };
  return bias && (!bias.isConstant() || std::ranges::any_of(knownReals(bias), isLarge));
}

Tensor perChannel(Call& call, Tensor x) {
  const auto parameter = [&](const char* name) {
    return call.has(name) ? alongAxis(call.tensor(name), 1, x.rank()) : Tensor();
  };
  const bool widens = x.dtype() == DType::Float16 && mayCancelOverflow(call.optionalTensor("bias"));
  return cast(affine(widens ? inMathType(x) : x, parameter("weight"), parameter("bias")),
              x.dtype());
}

Tensor channelParameter(Call& call, Tensor x, const char* name, int otherwise) {
  return call.has(name) ? cast(call.tensor(name), x.dtype())
                        : full({x.size(1)}, otherwise, x.dtype());
}

/// ONNX holds epsilon as a float32 attribute, which is too coarse for doubles.
bool fitsNode(Call& call, Tensor x) {
  return call.scalar("eps").known() && x.dtype() != DType::Float64 && x.numel() != 0;
}

Tensor normalizeByRunningStatistics(Call& call) {
  call.ignore({"momentum"});
  const Tensor input = call.tensor("input");
  const Tensor variance = call.tensor("running_var");
  const Tensor x = cast(input, variance.dtype());
  if (fitsNode(call, x)) {
    return cast(op("BatchNormalization",
                   {x, channelParameter(call, x, "weight", 1), channelParameter(call, x, "bias", 0),
                    call.tensor("running_mean"), variance},
                   {{"epsilon", call.real("eps")}}),
                input.dtype());
  }
  const DType wide = mathType(x.dtype());
  const Tensor centered =
      cast(x, wide) - alongAxis(cast(call.tensor("running_mean"), wide), 1, x.rank());
  const Tensor deviation = sqrt(cast(variance, wide) + call.scalar("eps"));
  return cast(perChannel(call, centered / alongAxis(deviation, 1, x.rank())), input.dtype());
}

/// Moves the running statistics, if there are any, towards those of `x` over `axes`.
void updateRunningStatistics(Call& call, Tensor x, const Ints& axes) {
  call.ignore({"momentum"});
  if (!call.has("running_mean") && !call.has("running_var")) return;
  call.warn(
      "the model was traced in training mode, so it normalizes by each batch's statistics; call "
      "eval() on it and trace it again");
  const Moments moments(x, axes);
  const Size count = reducedCount(x, axes);
  const auto update = [&](const char* name, Tensor statistic) {
    if (!call.has(name)) return;
    const Tensor old = cast(call.tensor(name), statistic.dtype());
    const Tensor target = reshape(mean(statistic, {0}), old.shape());
    const Tensor moved = old + ((target - old) * call.scalar("momentum"));
    call.write(name,
               cast(where(isEqual(count, 0).tensor(), old, moved), call.tensor(name).dtype()));
  };
  update("running_mean", moments.mean);
  update("running_var", moments.variance * count / (count - 1));
}

Ints axesBesideChannels(Tensor x) {
  require(x.rank() > 1, "it needs a batch axis and a channel axis");
  Ints axes = allAxes(x);
  axes.erase(axes.begin() + 1);
  return axes;
}

Tensor batchNorm(Call& call, bool training) {
  const Tensor x = call.tensor("input");
  if (x.numel() == 0) {
    call.ignore({"weight", "bias", "running_mean", "running_var", "momentum", "eps"});
    return x;
  }
  if (!training) return normalizeByRunningStatistics(call);
  const Ints axes = axesBesideChannels(x);
  updateRunningStatistics(call, x, axes);
  const Tensor wide = cast(x, mathType(x.dtype()));
  const Moments moments(x, axes);
  const Tensor scale = 1 / sqrt(moments.variance + call.scalar("eps"));
  // PyTorch subtracts the mean as it has stored it, which matters where a half input varies little.
  const Tensor stored = cast(cast(moments.mean, statisticsType(call)), wide.dtype());
  return cast(perChannel(call, (wide - stored) * scale), x.dtype());
}

Values nativeBatchNorm(Call& call, bool training) {
  const Tensor x = call.tensor("input");
  const Tensor y = batchNorm(call, training);
  if (training) return withStatistics(call, y, Moments(x, axesBesideChannels(x)), {x.size(1)});
  const Tensor none = full({0}, 0, call.tensor("running_mean").dtype());
  return {y, none, none};
}

/// These also give a scratch buffer, which is empty on the CPU.
Symbolic batchNormWithReserve(bool training) {
  return [=](Call& call) {
    Values results = nativeBatchNorm(call, training);
    results.emplace_back(full({0}, 0, DType::UInt8));
    return tuple(results);
  };
}

/// [N, C, ...] as [N, groups, the rest].
Tensor inGroups(Tensor x, Size groups) {
  const Size area = product(std::span(x.shape()).subspan(std::min<size_t>(2, x.rank())));
  return reshape(x, {x.size(0), groups, floorDiv(x.size(1), groups) * area});
}

/// Normalizes `x` in as many groups of channels as `scale` has elements.
Tensor instanceNode(Tensor x, Tensor scale, Tensor bias, double epsilon) {
  const Size groups = scale.size(0);
  Tensor grouped = groups == x.size(1) && x.rank() > 2 ? x : inGroups(x, groups);
  // Empty groups become an empty batch.
  const Size area = product(std::span(grouped.shape()).subspan(2));
  if (!provablyPositive(area) && hasFault(Fault::EmptyNormalization))
    grouped = reshapeInferring(x, {-1, groups, max(area, 1)});
  return reshape(op("InstanceNormalization", {grouped, scale, bias}, {{"epsilon", epsilon}}),
                 x.shape());
}

Tensor instanceNorm(Call& call) {
  if (!call.flag("use_input_stats")) return normalizeByRunningStatistics(call);
  const Tensor x = call.tensor("input");
  const Ints axes = axisRange(2, x.rank());
  require(!axes.empty(), "it needs an axis to normalize over");
  if (call.has("weight")) expectSize(x, 1, call.tensor("weight").numel(), "channels");
  updateRunningStatistics(call, x, axes);
  if (!fitsNode(call, x) || !provablyPositive(x.size(1))) {
    return perChannel(call, standardize(x, axes, call.scalar("eps")));
  }
  return instanceNode(x, channelParameter(call, x, "weight", 1),
                      channelParameter(call, x, "bias", 0), call.real("eps"));
}

Tensor groupNorm(Call& call, Size groups) {
  const Tensor x = call.tensor("input");
  const Tensor normalized = fitsNode(call, x)
                                ? instanceNode(x, full({groups}, 1, x.dtype()),
                                               full({groups}, 0, x.dtype()), call.real("eps"))
                                : standardize(inGroups(x, groups), {2}, call.scalar("eps"));
  return perChannel(call, reshape(normalized, x.shape()));
}

Value nativeGroupNorm(Call& call) {
  call.ignore({"N", "C", "HxW"});  // PyTorch checks them against the input's shape.
  const Tensor x = call.tensor("input");
  const Size groups = call.size("group");
  return tuple(withStatistics(call, groupNorm(call, groups), Moments(inGroups(x, groups), {2}),
                              {x.size(0), groups}));
}

Ints normalizedAxes(Call& call) {
  const Tensor x = call.tensor("input");
  const Shape sizes = call.sizes("normalized_shape");
  Ints axes = axisRange(-std::ssize(sizes), 0);
  for (size_t i = 0; x.hasRank() && i < sizes.size(); ++i)
    expectSize(x, axes[i], sizes[i], "features");
  return axes;
}

Tensor layerNormOf(Call& call) {
  return layerNorm(call.tensor("input"), std::ssize(normalizedAxes(call)),
                   call.optionalTensor("weight"), call.optionalTensor("bias"), call.scalar("eps"));
}

Value nativeLayerNorm(Call& call) {
  const Tensor x = call.tensor("input");
  const Moments moments(x, normalizedAxes(call));
  return tuple(withStatistics(call, layerNormOf(call), moments, moments.mean.shape()));
}

Tensor rmsNorm(Call& call) {
  const Tensor x = call.tensor("input");
  const Tensor weight = call.optionalTensor("weight");
  const Ints axes = normalizedAxes(call);
  const DType wide = mathType(x.dtype());
  const double machineEpsilon = wide == DType::Float64 ? 0x1p-52 : 0x1p-23;
  const Scalar epsilon = call.has("eps") ? call.scalar("eps") : machineEpsilon;
  if (opset() >= 23 && epsilon.known() && wide == DType::Float32 &&
      provablyPositive(reducedCount(x, axes))) {
    const Shape shape(x.shape().end() - std::ssize(axes), x.shape().end());
    return op("RMSNormalization", {x, weight ? cast(weight, x.dtype()) : full(shape, 1, x.dtype())},
              {{"axis", axes.at(0)}, {"epsilon", epsilon.real()}});
  }
  const Tensor y = cast(x, wide);
  return cast(affine(y / rootMeanSquare(y, axes, epsilon), weight, {}), x.dtype());
}

Tensor weightNorm(Call& call) {
  const Tensor direction = call.tensor("v");
  const Tensor v = cast(direction, mathType(direction.dtype()));
  Ints axes = allAxes(v);
  if (call.integer("dim") != -1 && v.rank() > 0)
    axes.erase(axes.begin() + call.axis("dim", v.rank()));
  return cast(v * (cast(call.tensor("g"), v.dtype()) / sqrt(sum(v * v, axes, true))),
              direction.dtype());
}

}  // namespace

void addNormalization(Registry& rules) {
  const auto addLikeInput = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).pointwise();
  };
  addLikeInput("aten::batch_norm", [](Call& call) {
    return batchNorm(call, call.flag("training"));
  }).takes({jagged::batchNorm()});
  for (const char* name : {"aten::native_batch_norm", "aten::_native_batch_norm_legit",
                           "aten::_native_batch_norm_legit_no_training"}) {
    addLikeInput(name, [](Call& call) {
      return tuple(nativeBatchNorm(call, call.has("training") && call.flag("training")));
    });
  }
  addLikeInput("aten::_batch_norm_with_update", batchNormWithReserve(true));
  addLikeInput("aten::_batch_norm_no_update", batchNormWithReserve(false));
  addLikeInput("aten::instance_norm", instanceNorm).takes({jagged::afterFirst(1)});
  addLikeInput("aten::group_norm", [](Call& call) {
    return groupNorm(call, call.size("num_groups"));
  }).takes({jagged::afterFirst(1)});
  addLikeInput("aten::native_group_norm", nativeGroupNorm);
  addLikeInput("aten::rms_norm", rmsNorm).takes({jagged::layerNorm()});
  rules.add("aten::layer_norm", layerNormOf).contiguous().takes({jagged::layerNorm()});
  rules.add("aten::native_layer_norm", nativeLayerNorm).contiguous().takes({jagged::layerNorm()});
  rules.add("aten::_weight_norm", weightNorm);
}

}  // namespace jit2onnx
