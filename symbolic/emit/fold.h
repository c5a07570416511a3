#pragma once

#include "symbolic/ir/graph.h"

namespace jit2onnx {

/// An output of a node that was just emitted, as a constant if it can be computed now.
Tensor folded(const Node& node, size_t output);

}  // namespace jit2onnx
