#pragma once

// Options by the names that the bindings give them. Both throw UsageError.

#include <string>

#include "jit2onnx/options.h"

namespace jit2onnx {

Target targetNamed(const std::string& name);
Weights weightsNamed(const std::string& name);

}  // namespace jit2onnx
