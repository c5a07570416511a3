#pragma once

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/passes.h"
#include "passes/compress/hooks.h"

namespace jit2onnx {

/// The public `lower`, for the graph of a method: its `schema`, if any, supplies default arguments.
Lowering convertGraph(torch::jit::Graph& graph, const torch::jit::Module* module,
                      const Options& options, const c10::FunctionSchema* schema);

/// A converted copy of a method's graph.
struct ConvertedMethod {
  std::shared_ptr<torch::jit::Graph> graph;
  Lowering lowering;
};
ConvertedMethod convertMethod(const torch::jit::Module& module, const std::string& method,
                              const Options& options, const CompressionHooks& hooks = {});

}  // namespace jit2onnx
