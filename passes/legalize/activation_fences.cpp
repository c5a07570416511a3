#include "passes/legalize/activation_fences.h"

#include <map>

#include "passes/legalize/no_ops.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// The `x` of `x * 0.5`, or null.
const TensorInfo* halvedBy(const Node* product) {
  if (product == nullptr || product->type != "Mul") return nullptr;
  for (const size_t side : {0, 1}) {
    if (isNumber(product->inputs[side], 0.5)) return &pastNoOps(product->inputs[1 - side]).info();
  }
  return nullptr;
}

bool endsGate(const Node& sum) {
  const auto isGate = [](Tensor x) {
    return originIf(x, "Tanh") != nullptr || originIf(x, "Erf") != nullptr;
  };
  return sum.type == "Add" && std::ranges::any_of(sum.inputs, isGate);
}

}  // namespace

void fenceLooseGeluFusions(Draft& graph) {
  if (!hasFault(Fault::LooseGeluFusion) || !hasAnyNode(*graph.main, NameSet("Erf Tanh"))) return;
  Rewriter rewriter(graph);
  // By what is halved, as the runtime merges the nodes that halve one value.
  std::map<const TensorInfo*, size_t> readers;
  rewriter.forEachNode([&](const Node& node) {
    if (const TensorInfo* whole = halvedBy(&node))
      readers[whole] += rewriter.usesOf(node.outputs[0]).size();
  });
  if (readers.empty()) return;
  rewriter.forEachNode([&](const Node& node) {
    if (!endsGate(node)) return;
    const auto takesSharedHalf = [&](const Node* product) {
      const Tensor half = otherOperand(*product, node.outputs[0]);
      const TensorInfo* whole = halvedBy(originIf(half, "Mul"));
      return whole != nullptr && (readers[whole] > 1 || !rewriter.isUsedOnce(half));
    };
    const Tensor gate = node.outputs[0];
    if (!gate.hasRank() || gate.rank() == 0 ||
        std::ranges::any_of(readersPastNoOps(rewriter, node.outputs[0], "Mul"), takesSharedHalf))
      rewriter.replaceOutput(0, op("Sum", node.inputs));
  });
}

void replaceRelusThatCannotMerge(Draft& graph) {
  if (!hasFault(Fault::ReluMergedIntoClip) || !hasAnyNode(*graph.main, NameSet("Relu"))) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (node.type != "Relu" || mathType(node.inputs[0].dtype()) == DType::Float32) return;
    rewriter.replaceOutput(0, maximum(node.inputs[0], 0));
  });
}

}  // namespace jit2onnx
