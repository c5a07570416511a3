#pragma once

#include <ATen/core/function_schema.h>

#include "jit2onnx/passes.h"
#include "passes/lower/walk.h"

namespace jit2onnx {

/// A graph to convert, and what goes with it.
struct Source {
  /// `module` is what the graph's `self` refers to, or null. A method's `schema`, if there is one,
  /// supplies default arguments. Throws UsageError if the graph needs a module and has none.
  Source(torch::jit::Graph& graph, const torch::jit::Module* module,
         const c10::FunctionSchema* schema);

  torch::jit::Graph& graph;
  const torch::jit::Module* module;
  bool takesSelf;
  std::vector<c10::Argument> parameters;
};

/// Walks the model into the thread's draft, and sets that draft's main block and interface. What
/// cannot be converted is left in the walk's findings. Throws UsageError if the options do not fit.
void lowerIntoDraft(const Source& source, const Options& options, Walk& walk);

}  // namespace jit2onnx
