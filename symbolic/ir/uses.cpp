#include "symbolic/ir/uses.h"

#include <utility>

namespace jit2onnx {

Uses::Uses(Interface& interface)
    : liveness_([this](Node& user, Tensor& operand) {
        uses_[&operand.info()].push_back({&user, &operand});
        if (revived_.empty() || revived_.back() != &user) revived_.push_back(&user);
      }) {
  for (Port& output : interface.outputs) {
    uses_[&output.tensor.info()].push_back({nullptr, &output.tensor});
    liveness_.mark(output.tensor);
  }
}

const std::vector<Use>& Uses::of(Tensor tensor) const {
  static const std::vector<Use> kNone;
  const auto found = uses_.find(&tensor.info());
  return found == uses_.end() ? kNone : found->second;
}

std::vector<const Node*> Uses::redirect(const std::vector<Use>& uses, Tensor fresh) {
  if (uses.empty() || uses[0].operand->is(fresh)) return {};
  const Tensor old = *uses[0].operand;
  // `uses` may be the very list that changes here.
  for (const Use& use : std::vector(uses)) {
    *use.operand = fresh;
    uses_[&fresh.info()].push_back(use);
  }
  std::erase_if(uses_[&old.info()], [&](const Use& use) { return !use.operand->is(old); });
  revived_.clear();
  liveness_.mark(fresh);
  releaseIfUnread(old);
  return std::exchange(revived_, {});
}

void Uses::releaseIfUnread(Tensor tensor) {
  const auto isRead = [&](Tensor output) { return !isStored(output) && !of(output).empty(); };
  for (Tensors pending = {tensor}; !pending.empty();) {
    Node* node = pending.back().info().producer;
    pending.pop_back();
    if (node == nullptr || !isLive(*node) || !node->blocks.empty() ||
        std::ranges::any_of(node->outputs, isRead)) {
      continue;
    }
    liveness_.unmark(*node);
    for (Tensor& input : node->inputs) {
      if (!input) continue;
      std::erase(uses_[&input.info()], Use{node, &input});
      pending.push_back(input);
    }
  }
}

}  // namespace jit2onnx
