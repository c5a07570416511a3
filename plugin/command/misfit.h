#pragma once

#include <optional>
#include <vector>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"

namespace jit2onnx {

/// One line that blames the input specs for `error`, if they are the likely cause. `traced` are the
/// specs of the examples that the model was traced with, if it was.
std::optional<std::string> misfitOf(const ConversionError& error,
                                    const std::vector<InputSpec>& given,
                                    const std::vector<InputSpec>& traced);

}  // namespace jit2onnx
