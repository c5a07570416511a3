// torch.ops.jit2onnx.*

#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "jit2onnx/export.h"
#include "plugin/examples.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

using Strings = std::vector<std::string>;
// A schema cannot give a list of strings a default, other than None.
using MaybeStrings = std::optional<Strings>;

void freeAxis(ExportOptions& options, const std::string& owner, int64_t axis,
              const std::string& name) {
  const auto input = std::ranges::find(options.inputs, owner, &InputSpec::name);
  if (input == options.inputs.end()) {
    options.outputAxes[owner][axis] = name;
    return;
  }
  const int64_t rank = std::ssize(input->shape);
  if (axis < -rank || axis >= rank)
    throw UsageError(message("input '", owner, "' has no axis ", axis));
  input->shape[axis < 0 ? axis + rank : axis] = name;
}

Target targetNamed(const std::string& name) {
  if (name == "onnxruntime") return Target::OnnxRuntime;
  if (name == "onnx") return Target::Onnx;
  throw UsageError("the target must be 'onnxruntime' or 'onnx', not '" + name + "'");
}

at::Tensor asTensor(const std::string& bytes) {
  at::Tensor tensor = at::empty({std::ssize(bytes)}, at::kByte);
  std::ranges::copy(bytes, tensor.mutable_data_ptr<uint8_t>());
  return tensor;
}

/// Gives the model's bytes if `path` is empty, and the warnings.
std::tuple<at::Tensor, Strings> exportModule(
    const c10::IValue& module, const c10::IValue& inputs, const std::string& path,
    const MaybeStrings& inputNames, const MaybeStrings& outputNames, const MaybeStrings& axisOwners,
    const std::vector<int64_t>& axes, const MaybeStrings& axisNames, int64_t opset,
    const std::string& method, const std::string& target, bool nanGuards, bool stateAsInputs,
    bool externalData) try {
  if (!module.isModule()) throw UsageError("the model must be a ScriptModule");
  ExportOptions options;
  options.method = method;
  if (inputs.isTuple()) {
    options.inputs = specsLike(methodOf(module.toModule(), method), inputs.toTupleRef().elements(),
                               inputNames.value_or(Strings()));
  } else if (inputs.isList() && std::ranges::all_of(inputs.toListRef(), &c10::IValue::isString)) {
    for (const c10::IValue& spec : inputs.toListRef())
      options.inputs.emplace_back(spec.toStringRef());
  } else {
    throw UsageError("the inputs must be a list of specs, or a tuple of example arguments");
  }
  options.outputNames = outputNames.value_or(Strings());
  for (size_t i = 0; i < axes.size(); ++i)
    freeAxis(options, axisOwners.value().at(i), axes[i], axisNames.value().at(i));
  options.opset = static_cast<int>(std::clamp<int64_t>(opset, INT_MIN, INT_MAX));
  options.target = targetNamed(target);
  options.nanGuards = nanGuards;
  options.stateAsInputs = stateAsInputs;
  options.externalData = externalData;
  const ExportResult result = path.empty() ? exportToMemory(module.toModule(), options)
                                           : exportToFile(module.toModule(), path, options);
  return {asTensor(result.bytes), result.warnings};
} catch (const Error& error) {
  // Only the text of an exception reaches Python. The prefix marks ours.
  throw std::runtime_error(message("jit2onnx: ", error.what()));
}

}  // namespace

TORCH_LIBRARY(jit2onnx, library) {
  library.def(
      "export(Any module, Any inputs, str path='', *, str[]? input_names=None, "
      "str[]? output_names=None, str[]? axis_owners=None, int[] axes=[], str[]? axis_names=None, "
      "int opset=18, "
      "str method='forward', str target='onnxruntime', bool nan_guards=False, "
      "bool state_as_inputs=False, bool external_data=False) -> (Tensor, str[])",
      exportModule);
  library.def("version() -> str", [] { return std::string(JIT2ONNX_VERSION); });
}

}  // namespace jit2onnx
