#pragma once

#include "jit2onnx/options.h"

namespace jit2onnx {

/// Whether the spec is of a tensor and leaves out its dtype, which is then float32.
bool lacksDType(const std::string& spec);
/// Those that fix an argument, as the command line spells them.
std::vector<std::string> fixedArguments(const std::vector<InputSpec>& specs);

}  // namespace jit2onnx
