#include "symbolic/ir/quantized_constant.h"

#include <array>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"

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
  return draft().addConstant(
      dtype, valuesOf(x.shape()),
      std::make_shared<Constant>(
          Constant{[source, convert] { return convert(source->compute()); }, source->weightName}));
}

}  // namespace

Tensors partsOfQuantizedConstant(Tensor x) {
  return draft().shared(keyFor("integers", x), [&]() -> Tensors {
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
  return draft().shared(keyFor("unsigned", x), [&]() -> Tensors {
    return {converted(x, DType::UInt8,
                      [](const at::Tensor& value) { return value.view(at::kByte).add(128); })};
  })[0];
}

Tensor numbersInRows(Tensor bytes, int64_t start, DType dtype) {
  std::string key = keyFor("numbers", bytes);
  appendKey(key, std::array{start, static_cast<int64_t>(dtype)});
  return draft().shared(std::move(key), [&]() -> Tensors {
    const at::Tensor column = knownValue(bytes).narrow(1, start, byteSize(dtype));
    return {constant(column.clone(at::MemoryFormat::Contiguous).flatten().view(toTorch(dtype)))};
  })[0];
}

}  // namespace jit2onnx
