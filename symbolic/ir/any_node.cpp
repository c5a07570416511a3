#include "symbolic/ir/any_node.h"

#include <algorithm>

namespace jit2onnx {

bool hasAnyNode(const Block& block, const NameSet& types) {
  return std::ranges::any_of(block.nodes, [&](const Node* node) {
    const auto holdsOne = [&](const Block* inner) { return hasAnyNode(*inner, types); };
    return types.contains(node->type) || std::ranges::any_of(node->blocks, holdsOne);
  });
}

}  // namespace jit2onnx
