#pragma once

// TorchScript's built-in nodes that have no schema, or that look at a value's identity or type.

#include <ATen/core/jit_type.h>

#include "passes/program/memory.h"

namespace jit2onnx {

/// `value`, which the program has just shown to have that type.
Value narrowed(const Value& value, const c10::TypePtr& type);
/// Python's `is`, where it can be told.
std::optional<Scalar> isSameObject(const Value& a, const Value& b);
bool isInstance(const Value& value, const c10::TypePtr& declared,
                const std::vector<c10::TypePtr>& types, Memory& memory);
Values constantChunk(torch::jit::Node& node, const Value& tensor, Memory& memory);
Value toList(const Value& tensor, Memory& memory);
/// Whether the node only marks a range for the profiler.
bool isProfiling(const torch::jit::Node& node);

}  // namespace jit2onnx
