// The operators of torch.ops.jit2onnx behind Python's `verify`.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/view_as_complex.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/library.h>

#include "jit2onnx/verify.h"
#include "passes/bridge/examples.h"
#include "passes/compress/settings.h"
#include "passes/lower/input_tensors.h"
#include "passes/runtime/model_facts.h"
#include "passes/samples/samples.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/progress.h"
#include "plugin/torch_ops/inputs.h"
#include "plugin/torch_ops/option_arguments.h"
#include "plugin/torch_ops/python_errors.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::checking {
namespace {

using Strings = std::vector<std::string>;

/// A file's names for its axes are only labels, so Python says which sizes go together.
void renameAxes(const std::vector<Strings>& axes, ModelFacts& facts) {
  for (size_t input = 0; input < axes.size(); ++input) {
    for (size_t axis = 0; axis < axes[input].size(); ++axis) {
      if (!axes[input][axis].empty()) facts.inputs.at(input).shape.at(axis) = axes[input][axis];
    }
  }
}

/// Gives the specs, which have the examples' sizes, the names and free axes of the file's inputs.
void followFile(const ModelFacts& facts, std::vector<InputSpec>& specs) {
  constexpr std::string_view kValues = ".values";
  // Jagged inputs that share their offsets have one total length in the file.
  std::map<Axis, Axis> jaggedAxesByTotal;
  auto input = facts.inputs.begin();
  for (InputSpec& spec : specs) {
    if (spec.kind == InputSpec::Kind::Fixed) continue;
    const size_t jagged = jaggedAxisOf(spec);
    const size_t skipped = jagged > 0 ? 1 : 0;
    if (input == facts.inputs.end() ||
        input->shape.size() + skipped != asPairs(spec).shape.size() ||
        (jagged > 0 && !input->name.ends_with(kValues))) {
      throw UsageError(message("the file has no input like the example '", spelling(spec),
                               "'; give the arguments that it was exported with"));
    }
    spec.name = input->name.substr(0, input->name.size() - (skipped * kValues.size()));
    for (size_t axis = skipped; axis < spec.shape.size(); ++axis) {
      const Axis& inFile = input->shape[axis - skipped];
      spec.shape[axis] = jagged == 0 || axis != jagged
                             ? inFile
                             : jaggedAxesByTotal.emplace(inFile, "*" + spec.name).first->second;
    }
    ++input;
    if (jagged > 0 && input != facts.inputs.end() && input->name == spec.name + ".offsets") ++input;
  }
}

/// The file does not say which dense inputs have a row for each sequence, but the examples do.
void shareBatchAxis(const std::vector<InputSpec>& ofExamples, int64_t sequences,
                    std::vector<InputSpec>& specs) {
  for (size_t i = 0; sequences > 0 && i < specs.size(); ++i) {
    if (specs[i].shape.empty() || ofExamples[i].shape[0] != Axis(sequences)) continue;
    for (InputSpec& spec : specs) {
      if (jaggedAxisOf(spec) > 0 && (sequences > 1 || specs[i].shape[0].index() == 1))
        spec.shape[0] = specs[i].shape[0];
    }
    return;
  }
}

/// Python implements this operator, which is how it can be called without linking to Python.
Leaves callOriginal(const Leaves& inputs) {
  torch::jit::Stack stack = {inputs};
  c10::Dispatcher::singleton().findSchemaOrThrow("jit2onnx::_call_original", "").callBoxed(stack);
  if (!stack[1].isNone()) throw std::runtime_error(stack[1].toStringRef());
  return stack[0].toTensorVector();
}

/// The inputs as the model takes them, where the file takes pairs.
Leaves withComplexNumbers(Leaves inputs, const std::vector<InputSpec>& specs) {
  auto input = inputs.begin();
  for (const InputSpec& spec : specs) {
    if (spec.kind == InputSpec::Kind::Fixed || input == inputs.end()) continue;
    if (c10::isComplexType(spec.dtype)) *input = at::view_as_complex(input->contiguous());
    ++input;
  }
  return inputs;
}

const char* nameOf(Verification::Outcome outcome) {
  constexpr std::array kNames = {"agrees", "differs", "baked in", "inconclusive"};
  return kNames.at(static_cast<size_t>(outcome));
}

/// Gives the outcome, the report, each output's name and largest error, and the unreached branches.
/// For a compressed file, its relative error follows, and the layers' paths and errors.
std::tuple<std::string, std::string, Strings, std::vector<std::optional<double>>, Strings,
           std::optional<double>, Strings, std::vector<double>>
verifyOperator(ExportOptions exported, const c10::IValue& given, const c10::IValue& examples,
               const std::string& path, const Defaults& defaults, const std::vector<Leaves>& inputs,
               const std::vector<Strings>& axes, int64_t sequences, bool hasOriginal,
               std::optional<double> rtol, std::optional<double> atol,
               std::optional<double> maxError, const std::string& runtime) {
  const Model model(given);
  ModelFacts facts = factsOf(path);
  renameAxes(axes, facts);
  Strings noNames;
  const std::vector<InputSpec> specs = specsOf(model, exported.method, examples, defaults, noNames);
  exported.inputs = specs;
  followFile(facts, exported.inputs);
  shareBatchAxis(specs, sequences, exported.inputs);
  exported.opset = facts.opset;
  exported.stateAsInputs = std::ranges::any_of(
      facts.outputNames(), [](const std::string& name) { return name.ends_with(".next"); });

  VerifyOptions options = {inputs, examples.toTupleRef().elements().vec(), nullptr, rtol, atol,
                           runtime};
  options.maxError = maxError;
  std::optional<Progress> progress;
  if (isLossy(withRecordedLoss(exported, facts.metadata))) {
    progress.emplace().report("verifying");
    options.progress = progress->callback();
  }
  if (hasOriginal) {
    options.original = [&](const Leaves& leaves) {
      return leavesOf(callOriginal(withComplexNumbers(leaves, specs)));
    };
  }
  if (model.program) stayWithinGuards(*model.program, exported, options);
  const Verification verification = verify(model.module, path, exported, options);
  std::vector<std::optional<double>> errors;
  for (const Verification::Output& output : verification.outputs)
    errors.push_back(output.largestError);
  Strings unreached;
  for (const Problem& branch : verification.unreached)
    unreached.push_back(branch.reason + "\n    at " + branch.source);
  std::optional<double> loss;
  Strings layers;
  std::vector<double> layerErrors;
  if (verification.loss) {
    loss = verification.loss->error;
    for (const auto& [layer, error] : verification.loss->layers) {
      layers.push_back(layer);
      layerErrors.push_back(error);
    }
  }
  return {nameOf(verification.outcome),
          verification.report,
          facts.outputNames(),
          errors,
          unreached,
          loss,
          layers,
          layerErrors};
}

/// Gives the names of the file's inputs, those of their axes or "" for a fixed one, and its opset.
std::tuple<Strings, std::vector<Strings>, int64_t> interfaceOf(const std::string& path) try {
  const ModelFacts facts = factsOf(path);
  Strings names;
  std::vector<Strings> axes;
  for (const ModelFacts::Input& input : facts.inputs) {
    names.push_back(input.name);
    Strings& own = axes.emplace_back();
    for (const Axis& axis : input.shape)
      own.push_back(std::holds_alternative<std::string>(axis) ? std::get<std::string>(axis) : "");
  }
  return {names, axes, facts.opset};
} catch (const Error& error) {
  rethrowForPython(error);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  defineWithOptions<verifyOperator>(
      library, "_verify",
      "Any module, Any examples, str path, *, Dict(str, Any)? defaults, Tensor[][] inputs, "
      "str[][] axes, int sequences, bool has_original, float? rtol, float? atol, float? max_error, "
      "str runtime",
      "(str, str, str[], float?[], str[], float?, str[], float[])");
  library.def("_interface(str path) -> (str[], str[][], int)", interfaceOf);
  library.def("_call_original(Tensor[] inputs) -> (Tensor[], str?)");
}

}  // namespace jit2onnx::checking
