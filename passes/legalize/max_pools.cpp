#include "passes/legalize/max_pools.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/names.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

constexpr int kMostVisitedNodes = 64;

bool isSilu(const Node& node) {
  const Node* gate = node.type == "Mul" ? producerIf(node.inputs[1], "Sigmoid") : nullptr;
  return gate != nullptr && gate->inputs[0].is(node.inputs[0]);
}

/// False if the nodes that make `x` rule that value out, as most activations do.
bool mayHoldMinusInfinity(Tensor x, int& visitsLeft) {
  static const NameSet kBoundedBelow(
      "Abs DequantizeLinear Elu Exp Gelu HardSigmoid HardSwish Mish Relu Selu Sigmoid Softmax "
      "Softplus Tanh");
  static const NameSet kSelectFromFirst(
      "Expand Flatten Gather Identity MaxPool Reshape Slice Split Squeeze Transpose Unsqueeze");
  if (x.isConstant() && x.numel() == 1) return knownReals(x)[0] == -kInfinity;
  const Node* node = x.info().producer;
  if (node == nullptr || --visitsLeft < 0) return true;
  if (kBoundedBelow.contains(node->type) || isSilu(*node)) return false;
  const auto inputMayHold = [&](Tensor input) {
    return !input || mayHoldMinusInfinity(input, visitsLeft);
  };
  if (kSelectFromFirst.contains(node->type)) return inputMayHold(node->inputs[0]);
  if (node->type == "Concat") return std::ranges::any_of(node->inputs, inputMayHold);
  if (node->type == "Clip" && node->inputs.size() == 3) {
    return inputMayHold(node->inputs[1]) || inputMayHold(node->inputs[2]);
  }
  return true;
}

bool isAffected(const Node& node, const Rewriter& rewriter) {
  if (node.type != "MaxPool" && node.type != "GlobalMaxPool") return false;
  static const NameSet kHidesIt("Elu Relu Selu Shape Sigmoid Tanh");
  const auto hidesIt = [](const Use& use) {
    return use.user != nullptr && kHidesIt.contains(use.user->type);
  };
  const Tensor x = node.inputs[0];
  int visitsLeft = kMostVisitedNodes;
  return (x.dtype() == DType::Float32 || x.dtype() == DType::Float64) &&
         !std::ranges::all_of(rewriter.usesOf(node.outputs[0]), hidesIt) &&
         mayHoldMinusInfinity(x, visitsLeft);
}

}  // namespace

void keepMinusInfinityInMaxPools(Draft& graph) {
  // The guards for NaN see to infinity too.
  if (!hasFault(Fault::MaxPoolLosesMinusInfinity) || nanGuards()) return;
  if (!hasAnyNode(*graph.main, NameSet("GlobalMaxPool MaxPool"))) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (!isAffected(node, rewriter)) return;
    const size_t count = node.outputs.size();
    const Tensors results = multiOp(node.type, {node.inputs[0] * 0.5}, node.attributes, count,
                                    std::vector(count, node.outputs[0].type().dims.value()));
    rewriter.replaceOutput(0, results[0] * 2);
    if (count > 1) rewriter.replaceOutput(1, results[1]);
  });
}

}  // namespace jit2onnx
