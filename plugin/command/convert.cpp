#include <iostream>

#include "passes/load/archive.h"
#include "plugin/command/progress.h"
#include "plugin/command/request.h"
#include "plugin/examples.h"
#include "symbolic/core/builder.h"
#include "symbolic/core/onnx_schema.h"
#include "symbolic/core/refusal.h"

namespace jit2onnx {
namespace {

// How much of the archive may stay in memory after it has been written out.
constexpr int64_t kBytesBetweenReleases = int64_t{16} * 1024 * 1024;

void checkOutput(const Request& request) {
  std::error_code ignored;
  for (const char* suffix : {"", ".data"}) {
    if (std::filesystem::equivalent(request.model, request.output.string() + suffix, ignored)) {
      throw UsageError("the output would replace the model itself; give another path with -o");
    }
  }
}

/// Gives the lines to print.
std::vector<std::string> takeTracedInputs(const Archive& archive, ExportOptions& options) {
  const torch::jit::Method method = methodOf(archive.module(), options.method);
  options.inputs = specsLike(method, archive.tracedInputs(options.method), {});
  if (options.inputs.empty()) return {};
  std::string note = "using the shapes that the model was traced with; name an axis to free it:";
  for (const InputSpec& spec : options.inputs)
    note += message("\n  --input '", spelling(spec), "'");
  return {note};
}

std::vector<std::string> run(Request& request) {
  ExportOptions& options = request.options;
  Progress progress;
  progress.report("loading");
  // ONNX builds its schemas on first use, which can overlap with loading.
  const std::jthread schemas([] { findOnnxSchema("Identity", kNewestOpset); });
  // Never freed: the process is about to end, and tearing down a large module takes long.
  static const Archive* archive = nullptr;
  archive = new Archive(request.model);
  std::vector<std::string> notes;
  if (options.inputs.empty()) notes = takeTracedInputs(*archive, options);

  progress.report("converting");
  if (!request.dumpFolder.empty()) options.dump = dumpInto(request.dumpFolder);
  options.progress = [&, released = int64_t{0}](int64_t done, int64_t total) mutable {
    progress.report("writing", static_cast<int>(100 * done / std::max<int64_t>(total, 1)));
    if (done - released < kBytesBetweenReleases) return;
    archive->releasePages();
    released = done;
  };
  for (const std::string& warning :
       exportToFile(archive->module(), request.output, options).warnings) {
    notes.push_back("warning: " + warning);
  }
  return notes;
}

}  // namespace

void convert(Request request) try {
  checkOutput(request);
  for (const std::string& note : run(request)) std::cerr << "jit2onnx: " << note << '\n';
} catch (const c10::Error& error) {
  throw Error(error.what_without_backtrace());
}

}  // namespace jit2onnx
