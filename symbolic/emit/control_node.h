#pragma once

#include <string_view>

#include "symbolic/ir/graph.h"

namespace jit2onnx {

/// What `op()` is to other nodes, for an If or a Loop whose blocks are filled: it asks the opset
/// and the target. The caller adds the outputs, as only it knows what the blocks have in common.
Node& emitControlNode(std::string_view type, Tensors inputs, std::vector<Block*> blocks);

}  // namespace jit2onnx
