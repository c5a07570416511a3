#pragma once

#include "jit2onnx/passes.h"
#include "symbolic/core/registry.h"

namespace jit2onnx {

/// The public `lower`, for the graph of a method: its `schema`, if any, supplies default arguments.
Lowering lower(torch::jit::Graph& graph, const torch::jit::Module* module, const Options& options,
               const c10::FunctionSchema* schema, const Registry& rules);

}  // namespace jit2onnx
