#pragma once

#include "passes/program/memory.h"
#include "symbolic/core/registry.h"

namespace jit2onnx {

/// Turns what a rule gave into the walk's values, each tensor placed in memory as `aliasing` says.
/// `arguments` are the walk's values; `call` holds their snapshots. `rule` is null for a result
/// that LibTorch computed with no rule.
Value placeResult(const Value& result, Aliasing aliasing, const Rule* rule, const Call& call,
                  const Values& arguments, Memory& memory);

}  // namespace jit2onnx
