#pragma once

#include "jit2onnx/options.h"
#include "passes/program/memory.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

/// Flattens what the model returns into outputs, and names them. A result that cannot be converted
/// condemns the export.
void addOutputs(const Values& results, const Options& options, Memory& memory,
                Interface& interface);

/// Throws UsageError if two inputs or outputs have one name.
void checkNames(const Interface& interface);

}  // namespace jit2onnx
