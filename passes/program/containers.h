#pragma once

// Operators on lists and dicts. They move references, so they act on the walk's values and not on
// the snapshots that rules see.

#include <optional>
#include <string>

#include "passes/program/flow.h"
#include "passes/program/memory.h"

namespace jit2onnx {

/// What a list or a dict holds now. Throws FailedInput if that, or the container, is Failed.
Value contentOfContainer(const Value& container, Memory& memory);

/// These give nothing if `name` is not one of theirs. `arguments[0]` is the list or the dict, and
/// `content` is what its cell holds.
std::optional<Value> listOperator(const std::string& name, const Values& arguments,
                                  const Value& content, Memory& memory, Flow& flow);
std::optional<Value> dictOperator(const std::string& name, const Values& arguments,
                                  const Value& content, Memory& memory, Flow& flow);

/// `content[index]`, for the content of a list or for a tuple.
Value itemAt(const Value& content, Size index, Memory& memory, Flow& flow);
/// Adds or replaces an entry among a dict's keys and values.
void setEntry(Values& entries, const Value& key, const Value& value);

}  // namespace jit2onnx
