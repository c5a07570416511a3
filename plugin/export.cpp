#include "jit2onnx/export.h"

#include "passes/lower/lower.h"
#include "plugin/examples.h"

namespace jit2onnx {
namespace {

struct LoweredMethod {
  std::shared_ptr<torch::jit::Graph> graph;
  Lowering lowering;
};

LoweredMethod lowerMethod(const torch::jit::Module& module, const ExportOptions& options) {
  const torch::jit::Method method = methodOf(module, options.method);
  LoweredMethod lowered = {method.graph()->copy(), {}};
  lowered.lowering =
      lower(*lowered.graph, &module, options, &method.function().getSchema(), builtInRules());
  return lowered;
}

}  // namespace

ExportResult exportToFile(const torch::jit::Module& module, const std::filesystem::path& path,
                          const ExportOptions& options) {
  const auto [graph, lowering] = lowerMethod(module, options);
  save(*graph, lowering, path, options);
  return {{}, lowering.warnings};
}

ExportResult exportToMemory(const torch::jit::Module& module, const ExportOptions& options) {
  if (options.externalData) throw UsageError("external data needs a path to write to");
  const auto [graph, lowering] = lowerMethod(module, options);
  return {serialize(*graph, lowering), lowering.warnings};
}

}  // namespace jit2onnx
