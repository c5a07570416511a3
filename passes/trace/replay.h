#pragma once

#include "passes/trace/recorder.h"

namespace jit2onnx::tracing {

/// Refuses unless `graph`, which was generalized from `pattern`, gives what the function gives.
/// That shows writes through pointers and accessors, which the tracer does not see.
/// Passes over inputs on which the function throws.
void checkReplay(jit::Graph& graph, const Recording& pattern, const Function& function,
                 const Tensors& inputs, const Sizes& sizes);

}  // namespace jit2onnx::tracing
