#include "passes/legalize/no_ops.h"

#include "symbolic/ir/constant.h"

namespace jit2onnx {
namespace {

/// The input that the node may only pass on. Empty if there is none.
Tensor passedOn(const Node& node) {
  const std::string& type = node.type;
  if (type == "Identity" || type == "Cast" || type == "Expand") return node.inputs[0];
  const bool commutes = type == "Add" || type == "Mul";
  if (!commutes && type != "Sub" && type != "Div") return {};
  const double neutral = type == "Add" || type == "Sub" ? 0 : 1;
  if (isNumber(node.inputs[1], neutral)) return node.inputs[0];
  return commutes && isNumber(node.inputs[0], neutral) ? node.inputs[1] : Tensor();
}

}  // namespace

bool isNumber(Tensor x, double value) {
  return x.isConstant() && x.numel() == 1 && knownReals(x)[0] == value;
}

Tensor pastNoOps(Tensor x) {
  while (const Node* producer = x.info().producer) {
    const Tensor earlier = passedOn(*producer);
    if (!earlier) break;
    x = earlier;
  }
  return x;
}

const Node* originIf(Tensor x, std::string_view type) { return producerIf(pastNoOps(x), type); }

std::vector<const Node*> readersPastNoOps(const Rewriter& rewriter, Tensor x,
                                          std::string_view type) {
  std::vector<const Node*> readers;
  for (Tensors pending = {x}; !pending.empty();) {
    const Tensor next = pending.back();
    pending.pop_back();
    for (const Use& use : rewriter.usesOf(next)) {
      if (use.user == nullptr) continue;
      if (use.user->type == type) readers.push_back(use.user);
      if (passedOn(*use.user).is(next)) pending.push_back(use.user->outputs[0]);
    }
  }
  return readers;
}

Tensor otherOperand(const Node& node, Tensor x) {
  return node.inputs[pastNoOps(node.inputs[0]).is(pastNoOps(x)) ? 1 : 0];
}

}  // namespace jit2onnx
