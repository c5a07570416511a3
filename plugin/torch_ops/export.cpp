// torch.ops.jit2onnx.*

#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "jit2onnx/passes.h"
#include "plugin/api/error_limit.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/progress.h"
#include "plugin/torch_ops/dynamic_axes.h"
#include "plugin/torch_ops/inputs.h"
#include "plugin/torch_ops/option_arguments.h"
#include "symbolic/support/neutral_state.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

using Strings = std::vector<std::string>;
// A schema cannot give a list of strings a default, other than None.
using MaybeStrings = std::optional<Strings>;

/// As in torch.onnx.export, the names that the inputs leave over go to the weights, in order.
void renameWeights(Lowering& lowering, const torch::jit::Module& module, const Strings& names,
                   size_t namesInAll) {
  if (names.empty()) return;
  std::vector<Weight*> weights;
  for (const auto& attribute : module.named_attributes()) {
    const auto weight = std::ranges::find(lowering.weights, attribute.name, &Weight::name);
    if (weight != lowering.weights.end()) weights.push_back(&*weight);
  }
  if (names.size() > weights.size()) {
    const size_t inputs = namesInAll - names.size();
    throw UsageError(message(namesInAll, " input names were given, and the model has ", inputs,
                             inputs == 1 ? " input and " : " inputs and ", weights.size(),
                             weights.size() == 1 ? " weight" : " weights"));
  }
  for (size_t i = 0; i < names.size(); ++i) weights[i]->name = names[i];
  for (const std::string& name : names) {
    if (name.empty()) throw UsageError("an input or output has an empty name");
    const auto uses = std::ranges::count(lowering.weights, name, &Weight::name) +
                      std::ranges::count(lowering.inputNames, name) +
                      std::ranges::count(lowering.outputNames, name);
    if (uses > 1) throw UsageError(message("two inputs or outputs are named '", name, "'"));
  }
}

at::Tensor asTensor(const std::string& bytes) {
  at::Tensor tensor = at::empty({std::ssize(bytes)}, at::kByte);
  std::ranges::copy(bytes, tensor.mutable_data_ptr<uint8_t>());
  return tensor;
}

/// Gives the model's bytes if `path` is empty, and the warnings. With `verbose`, the final graph
/// follows them as text.
std::tuple<at::Tensor, Strings> exportOperator(
    ExportOptions options, const c10::IValue& given, const c10::IValue& inputs,
    const std::string& path, const Defaults& defaults, const MaybeStrings& inputNames,
    const MaybeStrings& outputNames, const MaybeStrings& axisOwners,
    const std::vector<int64_t>& axes, const MaybeStrings& axisNames,
    const std::optional<c10::Dict<std::string, int64_t>>& customOpsets, bool verbose,
    const std::optional<c10::Dict<std::string, std::string>>& metadata,
    const MaybeStrings& excluded, std::optional<double> maxError,
    const std::optional<std::vector<std::vector<at::Tensor>>>& verifyInputs,
    const std::string& runtime) {
  const NeutralState neutral;
  const Model model(given);
  const torch::jit::Module& module = model.module;
  Strings names = inputNames.value_or(Strings());
  const size_t namesInAll = names.size();
  options.inputs = specsOf(model, options.method, inputs, defaults, names);
  options.outputNames = outputNames.value_or(Strings());
  DynamicAxes dynamicAxes;
  for (size_t i = 0; i < axes.size(); ++i)
    dynamicAxes.add(axisOwners.value().at(i), axes[i], axisNames.value().at(i));
  dynamicAxes.free(options.inputs);
  if (model.program) model.program->complete(options);
  for (const auto& entry : customOpsets.value_or(c10::Dict<std::string, int64_t>()))
    options.customOpsets[entry.key()] = clampedToInt(entry.value());
  for (const auto& entry : metadata.value_or(c10::Dict<std::string, std::string>()))
    options.metadata[entry.key()] = entry.value();
  options.excluded = excluded.value_or(Strings());
  Strings notes;
  if (maxError) {
    Progress progress;
    progress.report("converting");
    VerifyOptions measuring = {.example = inputs.toTupleRef().elements().vec(),
                               .runtime = runtime,
                               .maxError = maxError,
                               .progress = progress.callback()};
    if (verifyInputs) measuring.inputs = *verifyInputs;
    if (model.program) stayWithinGuards(*model.program, options, measuring);
    notes = keepWithinError(module, options, measuring);
  }
  std::string lastGraph;
  if (verbose) options.dump = [&](const auto& /*stage*/, const auto& graph) { lastGraph = graph; };

  const auto rename = [&](torch::jit::Graph& graph, Lowering& lowering) {
    renameWeights(lowering, module, names, namesInAll);
    dynamicAxes.declare(graph, lowering);
    if (model.program) stateGuards(*model.program, options, lowering);
  };
  ExportResult result = exportModule(module, path.empty() ? Destination() : path, options, rename);
  std::ranges::move(notes, std::back_inserter(result.warnings));
  if (verbose) result.warnings.push_back(lastGraph);
  return {asTensor(result.bytes), result.warnings};
}

}  // namespace

TORCH_LIBRARY(jit2onnx, library) {
  defineWithOptions<exportOperator>(
      library, "export",
      "Any module, Any inputs, str path='', *, Dict(str, Any)? defaults=None, "
      "str[]? input_names=None, str[]? output_names=None, str[]? axis_owners=None, int[] axes=[], "
      "str[]? axis_names=None, Dict(str, int)? custom_opsets=None, bool verbose=False, "
      "Dict(str, str)? metadata=None, "
      "str[]? exclude=None, float? max_error=None, Tensor[][]? verify_inputs=None, str runtime=''",
      "(Tensor, str[])");
  library.def("version() -> str", [] { return std::string(JIT2ONNX_VERSION); });
}

}  // namespace jit2onnx
