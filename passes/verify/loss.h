#pragma once

// What compression costs, measured against the module.

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/options.h"
#include "jit2onnx/verification.h"

namespace jit2onnx::checking {

/// Verifies the same export with nothing lost, and then measures the file.
Verification verifyCompressed(const torch::jit::Module& module, const std::string& method,
                              const std::filesystem::path& path, const Options& exported,
                              const VerifyOptions& options);

/// The public `layersToExclude`, for one method of the module.
std::vector<std::string> layersToExclude(const torch::jit::Module& module,
                                         const std::string& method, const Options& exported,
                                         const VerifyOptions& options);

}  // namespace jit2onnx::checking
