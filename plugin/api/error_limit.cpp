#include "plugin/api/error_limit.h"

#include <charconv>

#include "jit2onnx/verify.h"
#include "passes/bridge/examples.h"
#include "passes/read/archive.h"
#include "passes/samples/samples.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/tensor_files.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

VerifyOptions measuringFor(const ErrorLimit& limit, const torch::jit::Module& module,
                           const ExportOptions& options) {
  if (!limit.maxError) return {};
  const checking::Parameters parameters(methodOf(module, options.method), options.inputs);
  return {.inputs = readCalls(limit.verifyInputs, parameters.inputNames()),
          .runtime = limit.runtimeLibrary,
          .maxError = limit.maxError};
}

ExportResult withNotes(ExportResult result, const std::vector<std::string>& notes) {
  result.warnings.insert(result.warnings.end(), notes.begin(), notes.end());
  return result;
}

}  // namespace

std::vector<std::string> keepWithinError(const torch::jit::Module& module, ExportOptions& options,
                                         const VerifyOptions& measuring) {
  constexpr size_t kMostShown = 5;
  if (!measuring.maxError) return {};
  std::vector<std::string> paths = layersToExclude(module, options, measuring);
  if (paths.empty()) return {};
  options.excluded.insert(options.excluded.end(), paths.begin(), paths.end());
  if (paths.size() > kMostShown + 1) {
    paths[kMostShown] = message("and ", paths.size() - kMostShown, " more, listed in the metadata");
    paths.resize(kMostShown + 1);
  }
  return {message("to keep the error within ", *measuring.maxError,
                  ", these layers are not compressed: ", c10::Join(", ", paths))};
}

bool ErrorLimit::set(const std::string& name, const std::string& value) {
  if (name == "verify-input") {
    verifyInputs.push_back(value);
  } else if (name == "runtime-library") {
    runtimeLibrary = value;
  } else if (name == "max-error") {
    double number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc() || end != value.data() + value.size())
      throw UsageError(message("the option 'max-error' takes a number, not '", value, "'"));
    maxError = number;
  } else {
    return false;
  }
  return true;
}

ExportResult exportWithin(const ErrorLimit& limit, const torch::jit::Module& module,
                          const Destination& destination, ExportOptions options) {
  const auto notes = keepWithinError(module, options, measuringFor(limit, module, options));
  return withNotes(exportModule(module, destination, options), notes);
}

ExportResult exportWithin(const ErrorLimit& limit, const std::filesystem::path& archive,
                          const Destination& destination, ExportOptions options) {
  if (destination) checkSpared(archive, *destination);
  const Archive opened(archive);
  options = completedFor(opened, options);
  VerifyOptions measuring = measuringFor(limit, opened.module(), options);
  if (limit.maxError) measuring = verifyOptionsFor(opened, options, measuring);
  const auto notes = keepWithinError(opened.module(), options, measuring);
  return withNotes(exportArchive(opened, destination, options), notes);
}

}  // namespace jit2onnx
