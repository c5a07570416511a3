#pragma once

#include "jit2onnx/options.h"
#include "passes/lower/interface.h"
#include "passes/program/memory.h"

namespace jit2onnx {

struct Block;

/// Flattens what the model returns into outputs, and names them. A result that cannot be converted
/// is listed in the findings, and made fatal.
void addOutputs(const Values& results, const Options& options, Memory& memory,
                Interface& interface);

/// Refuses what ONNX cannot hold: deep nesting, and before opset 11 an If whose sides differ in
/// shape.
void checkBlocks(const Block& draft, const Interface& interface);

/// Throws UsageError if two inputs or outputs have one name.
void checkNames(const Interface& interface);

}  // namespace jit2onnx
