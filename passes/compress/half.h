#pragma once

#include "passes/compress/half_plan.h"

namespace jit2onnx {

/// The float32 results of a node that the plan runs in the half type. Refuses if the opset or the
/// target has no such kernel.
Tensors emitInHalf(const Node& node, HalfPlan& plan);

/// Stores weights and computes in the half type, where the plan allows. The model's inputs and
/// outputs stay as they are.
void computeInHalf(Draft& graph, Compression& compression);

}  // namespace jit2onnx
