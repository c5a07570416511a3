#include "symbolic/core/quantized_constants.h"

#include <ATen/Context.h>
#include <ATen/ops/fused_moving_avg_obs_fake_quant.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "symbolic/core/builder.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/constant_data.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

std::string keyFor(const char* purpose, Tensor x) {
  std::string key = purpose;
  appendKey(key, x.info().id);
  return key;
}

std::string suffixed(const std::string& name, const char* suffix) {
  return name.empty() ? name : name + suffix;
}

/// A constant of the shape and name of `x`, which `convert` makes from its content on demand.
Tensor converted(Tensor x, DType dtype, at::Tensor (*convert)(const at::Tensor&)) {
  const std::shared_ptr<const Constant> source = x.info().constant;
  return builder().addConstant(
      dtype, valuesOf(x.shape()),
      std::make_shared<Constant>(
          Constant{[source, convert] { return convert(source->compute()); }, source->weightName}));
}

}  // namespace

Tensors partsOfQuantizedConstant(Tensor x) {
  return builder().shared(keyFor("integers", x), [&]() -> Tensors {
    const at::Tensor value = x.info().constant->compute();
    const Tensor integers = converted(x, integerType(x.dtype()),
                                      [](const at::Tensor& whole) { return whole.int_repr(); });
    if (value.qscheme() == at::kPerTensorAffine) {
      return {integers, constant(value.q_scale(), DType::Float64),
              constant(value.q_zero_point(), DType::Int64)};
    }
    const std::string& name = x.info().constant->weightName;
    return {integers,
            constant(value.q_per_channel_scales().to(at::kDouble), suffixed(name, "_scale")),
            constant(value.q_per_channel_zero_points(), suffixed(name, "_zero_point"))};
  });
}

int64_t channelAxisOfConstant(Tensor x) {
  const at::Tensor value = x.info().constant->compute();
  return value.qscheme() == at::kPerTensorAffine ? 0 : value.q_per_channel_axis();
}

Tensor shiftedToUnsigned(Tensor x) {
  return builder().shared(keyFor("unsigned", x), [&]() -> Tensors {
    return {converted(x, DType::UInt8,
                      [](const at::Tensor& value) { return value.view(at::kByte).add(128); })};
  })[0];
}

Tensor numbersInRows(Tensor bytes, int64_t start, DType dtype) {
  std::string key = keyFor("numbers", bytes);
  appendKey(key, std::array{start, static_cast<int64_t>(dtype)});
  return builder().shared(std::move(key), [&]() -> Tensors {
    const at::Tensor column = knownValue(bytes).narrow(1, start, byteSize(dtype));
    return {constant(column.clone(at::MemoryFormat::Contiguous).flatten().view(toTorch(dtype)))};
  })[0];
}

std::pair<Tensor, Tensor> scalesAndZeroPointsFor(const Observation& seen) {
  at::Tensor lowest = knownValue(seen.lowest).flatten().clone();
  at::Tensor highest = knownValue(seen.highest).flatten().clone();
  require(lowest.numel() > 0 && lowest.le(highest).all().item<bool>(),
          "its observer has seen no data; calibrate or train the model first");
  at::Tensor scales = at::ones(lowest.sizes(), at::kFloat);
  at::Tensor zeroPoints = at::zeros(lowest.sizes(), at::kInt);
  try {
    at::fused_moving_avg_obs_fake_quant(at::zeros({lowest.numel(), 1}, at::kFloat),
                                        /*observer_on=*/at::zeros({1}, at::kLong),
                                        /*fake_quant_on=*/at::ones({1}, at::kLong), lowest, highest,
                                        scales, zeroPoints, /*averaging_const=*/0,
                                        seen.lowestInteger, seen.highestInteger, /*ch_axis=*/0,
                                        /*per_row_fake_quant=*/true, seen.symmetric);
  } catch (const c10::Error& error) {
    refuse("PyTorch cannot compute its scale: ", error.msg());
  }
  return {constant(scales), constant(zeroPoints)};
}

bool engineReducesRange() { return at::globalContext().qEngine() != at::QEngine::QNNPACK; }

}  // namespace jit2onnx
