#include <deque>
#include <iostream>

#include "jit2onnx/verify.h"
#include "passes/bridge/examples.h"
#include "passes/bridge/metadata.h"
#include "passes/lower/state_inputs.h"
#include "passes/read/archive.h"
#include "passes/read/mapped_file.h"
#include "passes/runtime/runtime.h"
#include "passes/samples/samples.h"
#include "plugin/api/error_limit.h"
#include "plugin/api/export_archive.h"
#include "plugin/api/progress.h"
#include "plugin/api/tensor_files.h"
#include "plugin/command/misfit.h"
#include "plugin/command/request.h"
#include "plugin/command/suggestion.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/onnx_schema.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

// How much of the archive may stay in memory after it has been written out.
constexpr int64_t kBytesBetweenReleases = int64_t{16} * 1024 * 1024;

std::string noteOnTracedSpecs(const std::vector<InputSpec>& specs) {
  std::string note = "using the shapes that the model was traced with; name an axis to free it:";
  for (const InputSpec& spec : specs) note += message("\n  --input '", spelling(spec), "'");
  return note;
}

/// What can go wrong here should do so before anything is written.
VerifyOptions prepareVerification(const Request& request, const Archive& archive) {
  checking::runtimeFor(request.options.target, request.runtime);
  std::error_code ignored;
  if (request.verify && std::filesystem::is_other(request.output, ignored))
    throw UsageError("--verify reads the output back, so that must be a regular file");
  const torch::jit::Method method = methodOf(archive.module(), request.options.method);
  const checking::Parameters parameters(method, argumentSpecs(request.options, method));
  VerifyOptions options = {.inputs = readCalls(request.verifyInputs, parameters.inputNames()),
                           .rtol = request.rtol,
                           .atol = request.atol,
                           .runtime = request.runtime,
                           .maxError = request.maxError};
  for (const std::vector<at::Tensor>& call : options.inputs) parameters.sampleOf(call);
  return verifyOptionsFor(archive, request.options, options);
}

ExportResult exportBlamingSpecs(const Archive& archive, const Request& request) try {
  return exportArchive(archive, request.output, request.options);
} catch (const ConversionError& error) {
  if (archive.program() != nullptr) throw;  // Its specs are its own.
  const std::vector<InputSpec> traced = tracedSpecs(archive, request.options.method);
  if (const auto line = misfitOf(error, request.options.inputs, traced)) throw Error(*line);
  throw;
}

/// An entry that the user gives wins over a file of that name.
void keepExtraFiles(const Archive& archive, Options& options, std::vector<std::string>& notes) {
  const std::map<std::string, std::string> files = archive.extraFiles();
  if (files.empty()) notes.emplace_back("warning: the archive has no extra files");
  for (const auto& [name, content] : files) {
    if (isText(name) && isText(content)) {
      options.metadata.emplace(name, content);
    } else {
      notes.push_back("warning: the extra file '" + name + "' is not UTF-8 text, and is left out");
    }
  }
}

/// Adds the lines to print to `notes`.
std::optional<Verification> run(Request& request, std::vector<std::string>& notes) {
  ExportOptions& options = request.options;
  Progress progress;
  progress.report("loading");
  // ONNX builds its schemas on first use, which can overlap with loading.
  const std::jthread schemas([] { findOnnxSchema("Identity", kNewestOpset); });
  const Archive& archive = openArchive(request.model);
  const bool hadSpecs = !options.inputs.empty();
  completeDTypes(archive, request);
  options = completedFor(archive, options);
  if (options.inputs.empty()) askForSpecs(archive, request);
  if (request.keepsExtraFiles) keepExtraFiles(archive, options, notes);
  if (!hadSpecs && !options.inputs.empty() && archive.program() == nullptr)
    notes.push_back(noteOnTracedSpecs(options.inputs));
  VerifyOptions verifying =
      request.verify || request.maxError ? prepareVerification(request, archive) : VerifyOptions();
  verifying.progress = progress.callback();

  progress.report("converting");
  std::ranges::move(keepWithinError(archive.module(), options, verifying),
                    std::back_inserter(notes));
  if (!request.dumpFolder.empty()) options.dump = dumpInto(request.dumpFolder);
  const auto releasing = [&](const char* stage, int64_t interval) {
    return [&, stage, interval, released = int64_t{0}](int64_t done, int64_t total) mutable {
      progress.report(stage, done, total);
      if (done - released < interval) return;
      archive.releasePages();
      released = done;
    };
  };
  options.examining = releasing("examining weights", kBytesBetweenReleases);
  // A quantized weight is read at up to eight times the size at which it is written.
  options.progress =
      releasing("writing", kBytesBetweenReleases / (options.quantize == Quantize::None ? 1 : 8));
  for (const std::string& warning : exportBlamingSpecs(archive, request).warnings)
    notes.push_back("warning: " + warning);
  if (!request.verify) return std::nullopt;
  progress.report("verifying");
  return verify(archive.module(), request.output, options, verifying);
}

}  // namespace

const Archive& openArchive(const std::filesystem::path& path) {
  static auto* const kArchives = new std::deque<Archive>;
  return kArchives->emplace_back(path);
}

std::vector<InputSpec> tracedSpecs(const Archive& archive, const std::string& method) {
  return specsLike(methodOf(archive.module(), method), archive.tracedInputs(method), {});
}

bool convert(Request request) {
  checkSpared(request.model, request.output);
  std::vector<std::string> notes;
  const std::optional<Verification> verification =
      blamingChangedFiles([&] { return run(request, notes); });
  // The module that the file was compared with may be another by now.
  if (verification) checkMappedFiles();
  for (const std::string& note : notes) std::cerr << "jit2onnx: " << note << '\n';
  if (verification) std::cout << verification->report << '\n';
  return !verification || verification->outcome == Verification::Outcome::Agrees;
}

}  // namespace jit2onnx
