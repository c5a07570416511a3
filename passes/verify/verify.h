#pragma once

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/options.h"
#include "jit2onnx/verification.h"

namespace jit2onnx::checking {

/// The public `verify`, for one method of the module.
Verification verifyMethod(const torch::jit::Module& module, const std::string& methodName,
                          const std::filesystem::path& path, const Options& exported,
                          const VerifyOptions& options);

}  // namespace jit2onnx::checking
