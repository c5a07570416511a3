#include "jit2onnx/verify.h"

#include "passes/verify/loss.h"
#include "passes/verify/verify.h"

namespace jit2onnx {

Verification verify(const torch::jit::Module& module, const std::filesystem::path& path,
                    const ExportOptions& exported, const VerifyOptions& options) {
  return checking::verifyMethod(module, exported.method, path, exported, options);
}

std::vector<std::string> layersToExclude(const torch::jit::Module& module,
                                         const ExportOptions& exported,
                                         const VerifyOptions& options) {
  return checking::layersToExclude(module, exported.method, exported, options);
}

}  // namespace jit2onnx
