#include "plugin/command/suggestion.h"

#include "passes/bridge/examples.h"
#include "passes/pipeline/pipeline.h"
#include "passes/read/archive.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/option_table.h"
#include "plugin/command/demands.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

bool converts(const Archive& archive, const ExportOptions& options) try {
  convertMethod(archive.module(), options.method, options);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

void completeDTypes(const Archive& archive, Request& request) {
  if (std::ranges::count(request.lacksDType, true) == 0) return;
  std::vector<InputSpec>& given = request.options.inputs;
  ExportOptions bare = request.options;
  bare.inputs.clear();
  std::vector<InputSpec> known = completedFor(archive, bare).inputs;
  if (known.empty()) known = demandedSpecs(methodOf(archive.module(), bare.method), true);
  for (size_t i = 0; i < given.size(); ++i) {
    auto spec = std::ranges::find(known, given[i].name, &InputSpec::name);
    if (spec == known.end() && i < known.size()) spec = known.begin() + i;
    if (request.lacksDType[i] && spec != known.end() && spec->kind == InputSpec::Kind::Tensor)
      given[i].dtype = spec->dtype;
  }
}

void askForSpecs(const Archive& archive, const Request& request) {
  const torch::jit::Method method = methodOf(archive.module(), request.options.method);
  std::vector<std::string> missing;
  for (const c10::Argument& argument :
       c10::ArrayRef(method.function().getSchema().arguments()).slice(1)) {
    if (argument.default_value()) continue;
    missing.push_back(message(argument.name(), " (", argument.type()->annotation_str(), ")"));
  }
  if (missing.empty()) return;

  ExportOptions options = request.options;
  options.inputs = demandedSpecs(method, false);
  std::string command = request.commandLine;
  for (const InputSpec& spec : options.inputs)
    command += " --input " + quotedForShell(spelling(spec));
  bool works = converts(archive, options);
  if (!works && !std::exchange(options.stateAsInputs, true)) {
    works = converts(archive, options);
    if (works) command += " --state-as-inputs";
  }
  throw UsageError(message(
      "the archive does not describe its inputs, so each of these needs an "
      "input spec: ",
      c10::Join(", ", missing), ". The operators that read them first give a guess",
      works ? ", which converts" : ", though it does not convert yet", "; start from: ", command));
}

}  // namespace jit2onnx
