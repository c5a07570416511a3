#include "passes/lower/input_tensors.h"

#include "jit2onnx/errors.h"
#include "symbolic/algorithms/complex_math.h"
#include "symbolic/emit/quantized.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/forms/jagged/jagged.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

template <typename... Parts>
[[noreturn]] void reject(const InputSpec& spec, const Parts&... parts) {
  throw UsageError(message("'", spec.name, "' ", parts...));
}

bool isJaggedAxis(const Axis& axis) {
  const auto* name = std::get_if<std::string>(&axis);
  return name != nullptr && name->starts_with('*');
}

void setSize(Tensor input, size_t axis, Size size) {
  input.info().shape[axis] = input.info().type.dims.value()[axis].emplace(size);
}

}  // namespace

InputSpec asPairs(InputSpec spec) {
  if (spec.kind != InputSpec::Kind::Tensor) return spec;
  const DType dtype = fromTorchCode(static_cast<int64_t>(spec.dtype));
  if (!isComplex(dtype)) return spec;
  spec.dtype = static_cast<c10::ScalarType>(partType(dtype));
  spec.shape.emplace_back(2);
  return spec;
}

Tensor InputTensors::add(const std::string& name, const TensorType& type) {
  std::vector<Port>& inputs = interface_.inputs;
  if (used_ == inputs.size()) inputs.push_back({name, draft().addInput(type)});
  return inputs[used_++].tensor;
}

Tensor InputTensors::describedBy(const InputSpec& spec) {
  const DType dtype = fromTorchCode(static_cast<int64_t>(spec.dtype));
  if (isQuantized(dtype)) reject(spec, "is quantized; pass floats, and quantize them in the model");
  if (isComplex(dtype)) {
    if (std::ranges::any_of(spec.shape, isJaggedAxis))
      reject(spec, "is complex and jagged; pass torch.view_as_real of it instead");
    const Tensor pairs = describedBy(asPairs(spec));
    // An input that is there already may be a complex one.
    return isComplex(pairs.dtype()) ? pairs : complexTensor(deinterleaved(pairs));
  }
  const auto axis = std::ranges::find_if(spec.shape, isJaggedAxis);
  if (axis == spec.shape.end())
    return addNamingAxes(spec.name, {dtype, knownSizes(spec)}, spec.shape);
  if (axis == spec.shape.begin()) {
    reject(spec, "needs a batch axis before its jagged one, as in [batch,*,768]");
  }
  if (std::ranges::count_if(spec.shape, isJaggedAxis) > 1) {
    reject(spec, "has several jagged axes, and may have only one");
  }
  return jagged(spec, dtype, axis - spec.shape.begin());
}

TensorType::Dims InputTensors::knownSizes(const InputSpec& spec) const {
  TensorType::Dims dims;
  for (const Axis& axis : spec.shape) {
    if (const auto* size = std::get_if<int64_t>(&axis)) {
      if (*size < 0) reject(spec, "has a negative size; give a free axis a name");
      dims.emplace_back(*size);
    } else {
      const auto known = interface_.axes.find(std::get<std::string>(axis));
      dims.push_back(known == interface_.axes.end() ? std::nullopt : std::optional(known->second));
    }
  }
  return dims;
}

Tensor InputTensors::addNamingAxes(const std::string& name, const TensorType& type,
                                   const std::vector<Axis>& axes) {
  const Tensor input = add(name, type);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (type.dims.value()[i] || isJaggedAxis(axes[i])) continue;
    // One name may stand twice in this very shape.
    const auto named = interface_.axes.emplace(std::get<std::string>(axes[i]), input.shape()[i]);
    setSize(input, i, named.first->second);
  }
  return input;
}

Tensor InputTensors::jagged(const InputSpec& spec, DType dtype, int64_t axis) {
  const auto& name = std::get<std::string>(spec.shape[axis]);
  const auto shared = sharedLengths_.find(name);
  const bool isShared = shared != sharedLengths_.end();
  TensorType::Dims dims = knownSizes(spec);
  const std::optional<Size> count = dims[0];
  if (count == 0) reject(spec, "has a batch of no sequences; give that axis a name");
  if (isShared) dims[axis] = totalOf(shared->second);
  dims.erase(dims.begin());
  const Tensor values = addNamingAxes(spec.name + ".values", {dtype, dims},
                                      {spec.shape.begin() + 1, spec.shape.end()});
  const Size length = isShared ? shared->second : addOffsets(spec, axis, values.size(axis - 1));
  if (count && provablyDiffer(*count, sequenceCount(length))) {
    reject(spec, "shares the axis ", name,
           ", so it needs the same batch size as the first to have it");
  }
  if (!count) interface_.axes.emplace(std::get<std::string>(spec.shape[0]), sequenceCount(length));
  if (name != "*") sharedLengths_.emplace(name, length);
  return fromValues(values, axis, length);
}

Size InputTensors::addOffsets(const InputSpec& spec, int64_t axis, Size total) {
  std::optional<Size> count = knownSizes(spec)[0];
  const Tensor offsets =
      add(spec.name + ".offsets",
          {DType::Int64, TensorType::Dims{count ? std::optional(*count + 1) : std::nullopt}});
  if (!count) {
    // The batch size is a symbol of its own, so that it cancels in shapes such as [batch, n, -1].
    count = freeValue(toTensor(offsets.size(0) - 1), {0, kLongestAxis});
    soleAtom(*count)->tensor.info().integer = count;
    setSize(offsets, 0, *count + 1);
  }
  if (const auto* batch = std::get_if<std::string>(spec.shape.data())) {
    interface_.axes.emplace(*batch + " + 1", *count + 1);
  }
  return jaggedLength(offsets, total, message("axis ", axis, " of '", spec.name, "'"));
}

}  // namespace jit2onnx
