#include "symbolic/ir/liveness.h"

#include <utility>

#include "symbolic/ir/draft.h"

namespace jit2onnx {

Liveness::Liveness(const Interface& interface) {
  for (const Port& output : interface.outputs) mark(output.tensor);
}

bool Liveness::isLive(Tensor tensor) const {
  return std::cmp_less(tensor.info().id, live_.size()) && live_[tensor.info().id];
}

void Liveness::need(Tensor tensor) {
  if (isLive(tensor)) return;
  live_.resize(draft().tensorCount());
  live_[tensor.info().id] = true;
  pending_.push_back(tensor);
}

void Liveness::needOperand(Node& user, Tensor& operand) {
  if (!operand) return;
  if (observer_) observer_(user, operand);
  need(operand);
}

void Liveness::visit(Tensor tensor) {
  const TensorInfo& info = tensor.info();
  Node* node = info.producer;
  if (isStored(tensor)) {
    constants_.push_back(tensor);
    return;
  }
  if (node == nullptr) {
    const Node* loop = info.block->owner;
    if (loop != nullptr && info.position >= kLoopLimits)
      need(loop->outputs[info.position - kLoopLimits]);
    return;
  }
  const bool isLoop = node->type == "Loop";
  if (nodes_.insert(node).second) {
    for (Tensor& input : std::span(node->inputs).first(isLoop ? kLoopLimits : node->inputs.size()))
      needOperand(*node, input);
    if (isLoop) needOperand(*node, node->blocks[0]->outputs[0]);
  }
  if (isLoop) needOperand(*node, node->inputs[kLoopLimits + info.position]);
  for (Block* block : node->blocks)
    needOperand(*node, block->outputs[info.position + (isLoop ? 1 : 0)]);
}

void Liveness::mark(Tensor root) {
  need(root);
  while (!pending_.empty()) {
    const Tensor next = pending_.back();
    pending_.pop_back();
    visit(next);
  }
}

void Liveness::unmark(const Node& node) {
  nodes_.erase(&node);
  for (const Tensor& output : node.outputs) {
    if (isLive(output) && !isStored(output)) live_[output.info().id] = false;
  }
}

void forEachLiveNode(const Block& block, const Liveness& liveness,
                     const std::function<void(const Node&)>& visit) {
  for (const Node* node : block.nodes) {
    if (!liveness.isLive(*node)) continue;
    visit(*node);
    for (const Block* inner : node->blocks) forEachLiveNode(*inner, liveness, visit);
  }
}

}  // namespace jit2onnx
