#include "passes/trace/samples.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/rand.h>

#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

/// Spreads numbers from [0, 1). Plain integers are 0 and 1, which nearly any index may be.
at::Tensor spread(const at::Tensor& unit, c10::ScalarType dtype, Data data) {
  const bool isReal = c10::isFloatingType(dtype);
  switch (data) {
    case Data::Plain:
      return isReal ? unit : unit.round();
    case Data::Mixed:
      if (dtype == at::kBool) return unit.round();
      return isReal ? (unit * 6) - 3 : (unit * 10).floor();
    case Data::High:
      return isReal ? (unit * 1000) + 1 : unit.ge(0);
    default:
      return isReal ? (unit * -1000) - 1 : unit.lt(0);
  }
}

}  // namespace

std::vector<FreeAxis> freeAxesOf(const std::vector<InputSpec>& specs,
                                 const RequestedSizes& requested) {
  if (specs.empty())
    throw UsageError("give an input spec, such as 'x:float32[batch,3]', for each argument");
  std::vector<FreeAxis> axes;
  for (const InputSpec& spec : specs) {
    if (spec.kind != InputSpec::Kind::Tensor) {
      throw UsageError(message("'", spec.name,
                               "' is not a tensor, and a trace has no other inputs; pass it as a "
                               "0-d tensor, or fix it in a lambda"));
    }
    for (size_t i = 0; i < spec.shape.size(); ++i) {
      const auto* name = std::get_if<std::string>(&spec.shape[i]);
      if (name == nullptr) {
        if (std::get<int64_t>(spec.shape[i]) >= 0) continue;
        throw UsageError(message("'", spec.name, "' has a negative size; give a free axis a name"));
      }
      if (name->starts_with('*'))
        throw UsageError(message("'", spec.name, "' is jagged, and cannot be traced in C++"));
      auto axis = std::ranges::find(axes, *name, &FreeAxis::name);
      if (axis == axes.end()) axis = axes.insert(axis, {*name});
      axis->leads &= i == 0;
    }
  }
  for (const auto& [name, sizes] : requested) {
    const auto axis = std::ranges::find(axes, name, &FreeAxis::name);
    if (axis == axes.end())
      throw UsageError(message("sizes were given for '", name, "', and no input has that axis"));
    if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }) ||
        (!sizes.empty() && sizes[0] == 0)) {
      throw UsageError(message("the sizes for '", name, "' must not be negative, nor the first 0"));
    }
    axis->requested = sizes;
  }
  return axes;
}

std::vector<at::Tensor> sampleInputs(const std::vector<InputSpec>& specs, const Sizes& sizes,
                                     Data data) {
  uint64_t seed = static_cast<uint64_t>(data);
  for (const auto& [name, size] : sizes) seed = (seed * 65599) + size;
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  std::vector<at::Tensor> inputs;
  for (const InputSpec& spec : specs) {
    std::vector<int64_t> shape;
    for (const Axis& axis : spec.shape) {
      const auto* name = std::get_if<std::string>(&axis);
      shape.push_back(name != nullptr ? sizes.at(*name) : std::get<int64_t>(axis));
    }
    inputs.push_back(
        spread(at::rand(shape, generator, at::kFloat), spec.dtype, data).to(spec.dtype));
  }
  return inputs;
}

}  // namespace jit2onnx::tracing
