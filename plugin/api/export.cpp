#include "jit2onnx/export.h"

#include "passes/pipeline/pipeline.h"
#include "plugin/api/export_module.h"

namespace jit2onnx {

ExportResult exportModule(const torch::jit::Module& module, const Destination& destination,
                          const ExportOptions& options, const Renaming& rename) {
  if (!destination && options.externalData)
    throw UsageError("external data needs a path to write to");
  auto [graph, lowering] = convertMethod(module, options.method, options);
  if (rename) rename(*graph, lowering);
  if (!destination) return {serialize(*graph, lowering), lowering.warnings};
  save(*graph, lowering, *destination, options);
  return {{}, lowering.warnings};
}

void checkSpared(const std::filesystem::path& archive, const std::filesystem::path& output) {
  std::error_code ignored;
  for (const char* suffix : {"", ".data"}) {
    if (std::filesystem::equivalent(archive, output.string() + suffix, ignored))
      throw UsageError("the output would replace the model itself; give another path for it");
  }
}

ExportResult exportToFile(const torch::jit::Module& module, const std::filesystem::path& path,
                          const ExportOptions& options) {
  return exportModule(module, path, options);
}

ExportResult exportToMemory(const torch::jit::Module& module, const ExportOptions& options) {
  return exportModule(module, std::nullopt, options);
}

}  // namespace jit2onnx
