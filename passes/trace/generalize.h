#pragma once

#include <deque>

#include "passes/trace/recording.h"

namespace jit2onnx::tracing {

/// A copy of the pattern's graph in which each number that differs between the recordings is
/// computed from the sizes of tensors. Refuses if one cannot be. The pattern is one of them.
std::shared_ptr<jit::Graph> generalize(const Recording& pattern,
                                       const std::deque<Recording>& recordings);

}  // namespace jit2onnx::tracing
