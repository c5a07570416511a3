#include "jit2onnx/export.h"

#include "passes/bridge/metadata.h"
#include "passes/pipeline/pipeline.h"
#include "passes/read/mapped_file.h"
#include "passes/write/output_paths.h"
#include "passes/write/save.h"
#include "plugin/api/export_module.h"
#include "plugin/api/option_table.h"

namespace jit2onnx {

ExportResult exportModule(const torch::jit::Module& module, const Destination& destination,
                          const ExportOptions& options, const Renaming& rename) {
  if (!destination && options.externalData)
    throw UsageError("external data needs a path to write to");
  return blamingChangedFiles([&] {
    auto [graph, lowering] = convertMethod(module, options.method, options, {options.examining});
    if (const std::string record = recordOf(options); !record.empty() && isText(record))
      lowering.metadata["jit2onnx.options"] = record;
    if (rename) rename(*graph, lowering);
    if (destination) {
      saveChecked(*graph, lowering, *destination, options, checkMappedFiles);
      return ExportResult{{}, lowering.warnings};
    }
    ExportResult result = {serialize(*graph, lowering), lowering.warnings};
    checkMappedFiles();
    return result;
  });
}

void checkSpared(const std::filesystem::path& archive, const std::filesystem::path& output) {
  std::error_code ignored;
  for (const std::filesystem::path& written : {output, dataPathOf(output)}) {
    if (std::filesystem::equivalent(archive, written, ignored))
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
