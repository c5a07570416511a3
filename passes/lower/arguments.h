#pragma once

#include <ATen/core/function_schema.h>

#include <span>

#include "jit2onnx/options.h"
#include "passes/bridge/ivalues.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

/// Makes the model's inputs in the current block, unless `interface` has them already, and arranges
/// them into one value for each parameter. Throws UsageError if the specs do not fit.
Values bindArguments(std::span<const c10::Argument> parameters, const std::vector<InputSpec>& specs,
                     Memory& memory, IValues& ivalues, Interface& interface);

}  // namespace jit2onnx
