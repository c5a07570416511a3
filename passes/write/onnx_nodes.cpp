// Clean-ups for lowered graphs, to run after passes of the user's own.

#include <torch/csrc/jit/ir/node_hashing.h>

#include <unordered_set>

#include "jit2onnx/passes.h"
#include "symbolic/ir/custom_node.h"
#include "symbolic/ir/onnx_operators.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

void removeUnused(jit::Block& block) {
  for (auto it = block.nodes().rbegin(); it != block.nodes().rend(); ++it) {
    if (it->kind().is_onnx() && !it->hasUses()) {
      it.destroyCurrent();
    } else {
      for (jit::Block* inner : it->blocks()) removeUnused(*inner);
    }
  }
}

using Seen = std::unordered_set<jit::Node*, jit::HashNode, jit::EqualNode>;

void shareEqual(jit::Block& block, Seen& seen) {
  std::vector<jit::Node*> added;
  for (auto it = block.nodes().begin(); it != block.nodes().end(); ++it) {
    for (jit::Block* inner : it->blocks()) shareEqual(*inner, seen);
    if (!it->kind().is_onnx() || !it->blocks().empty() || it->hasAttributeS(kDomainAttribute) ||
        isRandomOperator(it->kind().toUnqualString()))
      continue;
    const auto [earlier, isNew] = seen.insert(*it);
    if (isNew) {
      added.push_back(*it);
    } else {
      it->replaceAllUsesWith(*earlier);
      it.destroyCurrent();
    }
  }
  for (jit::Node* node : added) seen.erase(node);  // They are not visible outside this block.
}

}  // namespace

void eliminateDeadCode(jit::Graph& graph) { removeUnused(*graph.block()); }

void eliminateCommonSubexpressions(jit::Graph& graph) {
  Seen seen;
  shareEqual(*graph.block(), seen);
}

}  // namespace jit2onnx
