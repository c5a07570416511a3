#pragma once

#include "passes/program/memory.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// Turns what a rule gave into the walk's values, each tensor placed in memory as `aliasing` says.
/// `arguments` are the walk's values; `call` holds their snapshots. `rule` is null for a result
/// that LibTorch computed with no rule.
Value placeResult(const Value& result, Aliasing aliasing, const Rule* rule, const Call& call,
                  const Values& arguments, Memory& memory);

/// Evaluates an operator whose rule `seesStorage`. That rule knows only contiguous tensors that
/// fill their storage, so it is given the storage in place of the tensor. Refuses where the
/// storage's layout is not known.
Value evaluateOnStorage(const Rule& rule, Call& call, Values arguments, Memory& memory);

}  // namespace jit2onnx
