#pragma once

// The contract between stages. Both checks throw InternalFault.

#include "symbolic/ir/draft.h"

namespace jit2onnx {

/// Whether one tensor could have both types: they differ in nothing that both of them know.
bool mayBeOneType(const TensorType& a, const TensorType& b);

/// The node is valid ONNX at that opset, and its outputs have types that ONNX would infer.
void checkNode(const Node& node, int opset);

/// Every live node passes that check, and reads only what is computed before it.
void checkGraph(const Draft& graph);

}  // namespace jit2onnx
