#include "symbolic/algorithms/minus_infinity.h"

#include <algorithm>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/graph.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

constexpr int kMostVisitedNodes = 64;

bool isSilu(const Node& node) {
  const Node* gate = node.type == "Mul" ? producerIf(node.inputs[1], "Sigmoid") : nullptr;
  return gate != nullptr && gate->inputs[0].is(node.inputs[0]);
}

bool mayHold(Tensor x, int& visitsLeft) {
  static const NameSet kBoundedBelow(
      "Abs DequantizeLinear Elu Exp Gelu HardSigmoid HardSwish Mish Relu Selu Sigmoid Softmax "
      "Softplus Tanh");
  static const NameSet kSelectFromFirst(
      "Expand Flatten Gather Identity MaxPool Reshape Slice Split Squeeze Transpose Unsqueeze");
  if (x.isConstant() && x.numel() == 1) return knownReals(x)[0] == -kInfinity;
  const Node* node = x.info().producer;
  if (node == nullptr || --visitsLeft < 0) return true;
  if (kBoundedBelow.contains(node->type) || isSilu(*node)) return false;
  const auto inputMayHold = [&](Tensor input) { return !input || mayHold(input, visitsLeft); };
  if (kSelectFromFirst.contains(node->type)) return inputMayHold(node->inputs[0]);
  if (node->type == "Concat") return std::ranges::any_of(node->inputs, inputMayHold);
  if (node->type == "Clip" && node->inputs.size() == 3) {
    return inputMayHold(node->inputs[1]) || inputMayHold(node->inputs[2]);
  }
  return true;
}

}  // namespace

bool mayHoldMinusInfinity(Tensor x) {
  int visitsLeft = kMostVisitedNodes;
  return mayHold(x, visitsLeft);
}

}  // namespace jit2onnx
