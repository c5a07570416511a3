#pragma once

// Options by the names that the bindings give them. All throw UsageError.

#include <string>

#include "jit2onnx/options.h"

namespace jit2onnx {

Target targetNamed(const std::string& name);
Weights weightsNamed(const std::string& name);
/// `entry` is DOMAIN=VERSION.
void addCustomOpset(const std::string& entry, Options& options);

}  // namespace jit2onnx
