#include "jit2onnx/trace.h"

#include "passes/bridge/anonymous_axes.h"
#include "passes/trace/trace.h"
#include "plugin/api/export_module.h"
#include "symbolic/support/message.h"
#include "symbolic/support/neutral_state.h"

namespace jit2onnx {
namespace {

ExportResult traceAndExport(const Traceable& model, const Destination& destination,
                            const TraceOptions& options) try {
  const NeutralState neutral;
  ExportOptions exportOptions = {options, options};
  exportOptions.inputs = withAllAxesNamed(options.inputs);
  const tracing::Traced traced =
      tracing::trace({model.module, model.function}, exportOptions, options.sizes);
  for (size_t i = 0; i < options.inputs.size(); ++i)
    exportOptions.inputs[i].path = {message("input", i)};
  ExportResult result = exportModule(traced.module, destination, exportOptions);
  result.warnings.insert(result.warnings.begin(), traced.warnings.begin(), traced.warnings.end());
  return result;
} catch (const c10::Error& error) {
  throw Error(messageOf(error));
}

}  // namespace

ExportResult traceToFile(const Traceable& model, const std::filesystem::path& path,
                         const TraceOptions& options) {
  return traceAndExport(model, path, options);
}

ExportResult traceToMemory(const Traceable& model, const TraceOptions& options) {
  return traceAndExport(model, std::nullopt, options);
}

}  // namespace jit2onnx
