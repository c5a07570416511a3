#pragma once

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/options.h"

namespace jit2onnx {

/// A guess at each argument, from the first operators that read it: a convolution tells the dtype,
/// rank and channels of its input, say. Nothing is run.
std::vector<InputSpec> demandedSpecs(const torch::jit::Method& method, bool withDefaults);

}  // namespace jit2onnx
