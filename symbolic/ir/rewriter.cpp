#include "symbolic/ir/rewriter.h"

#include <utility>

#include "symbolic/ir/checker.h"
#include "symbolic/support/internal_fault.h"

namespace jit2onnx {

void Rewriter::forEachNode(const std::function<void(const Node&)>& visit) {
  sweep(*graph_.main, visit);
  graph_.setModulePath(nullptr);
}

// The block is filled again from its start, so whatever is appended lands before the visited node.
void Rewriter::sweep(Block& block, const std::function<void(const Node&)>& visit) {
  const Draft::Within within(block);
  const std::vector<Node*> nodes = std::exchange(block.nodes, {});
  for (Node* node : nodes) node->placed = false;
  for (Node* node : nodes) {
    if (uses_.isLive(*node)) {
      for (Block* inner : node->blocks) sweep(*inner, visit);
      graph_.setModulePath(node->modulePath);
      visited_ = node;
      visit(*node);
      visited_ = nullptr;
    }
    node->placed = true;
    block.nodes.push_back(node);
  }
}

Node& Rewriter::visited() const {
  ensure(visited_ != nullptr, "a pass edits the graph while it visits no node");
  return *visited_;
}

void Rewriter::redirect(Tensor old, const std::vector<Use>& uses, Tensor fresh) {
  ensure(fresh && isVisible(fresh), "a pass gives ", visited().type,
         " a value that is not computed before it");
  ensure(mayBeOneType(old.type(), fresh.type()), "a pass gives ", visited().type, " a ",
         fresh.dtype(), fresh.info().shape, " in place of a ", old.dtype(), old.info().shape);
  for (const Node* node : uses_.redirect(uses, fresh)) checkNode(*node, graph_.opset());
}

void Rewriter::replaceOutput(size_t position, Tensor fresh) {
  const Tensor old = visited().outputs.at(position);
  redirect(old, usesOf(old), fresh);
}

void Rewriter::replaceInput(size_t position, Tensor fresh) {
  Tensor& operand = visited().inputs.at(position);
  const Use use = {visited_, &operand};
  // A Loop does not read the start of a value that is never used.
  if (std::ranges::count(usesOf(operand), use) > 0) redirect(operand, {use}, fresh);
}

}  // namespace jit2onnx
