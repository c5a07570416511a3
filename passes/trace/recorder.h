#pragma once

#include <functional>

#include "passes/trace/recording.h"

namespace jit2onnx::tracing {

using Function = std::function<Tensors(Tensors)>;

struct Run {
  Recording recording;
  Tensors outputs;
  Outcome outcome;
};

/// Traces one call, and then undoes its writes to `weights` and to other tensors that outlive it.
/// What the function throws goes into the outcome, unless it is an Error.
Run record(const Function& function, const Tensors& inputs, const std::vector<Leaf>& weights);

/// Refuses if C++ code read values that may differ between calls, which the trace would keep.
void checkDataReads(const Recording& recording, bool weightsMayChange);

}  // namespace jit2onnx::tracing
