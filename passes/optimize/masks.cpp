#include "passes/optimize/masks.h"

#include "passes/optimize/patterns.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {
namespace {

bool isNeverMinusInfinity(Tensor x, int depth = 0) {
  constexpr int kDeepest = 8;
  if (const std::optional<double> number = numberIn(x)) return *number != -kInfinity;
  if (depth > kDeepest) return false;
  for (const char* type : {"Expand", "Reshape", "Slice", "Unsqueeze"}) {
    if (const Node* step = computedBy(x, type))
      return isNeverMinusInfinity(step->inputs[0], depth + 1);
  }
  const Node* choice = computedBy(x, "Where");
  if (choice == nullptr || !isNeverMinusInfinity(choice->inputs[1], depth + 1)) return false;
  // `x.masked_fill(x.bool(), filler)` keeps only zeros.
  const Node* truth = computedBy(choice->inputs[0], "Cast");
  return (truth != nullptr && areSame(truth->inputs[0], choice->inputs[2])) ||
         isNeverMinusInfinity(choice->inputs[2], depth + 1);
}

/// The `bias` of `any(bias != -inf, -1)`, if that holds for every row that has an element.
Tensor biasThatHidesNoRow(Tensor attends) {
  const Node* test = computedBy(attends, "Greater");
  const Node* sum = test == nullptr || numberIn(test->inputs[1]) != 0
                        ? nullptr
                        : computedBy(test->inputs[0], "ReduceSum");
  const Node* counted = sum == nullptr ? nullptr : computedBy(sum->inputs[0], "Cast");
  const Node* differs = counted == nullptr ? nullptr : computedBy(counted->inputs[0], "Not");
  const Node* equals = differs == nullptr ? nullptr : computedBy(differs->inputs[0], "Equal");
  if (equals == nullptr || numberIn(equals->inputs[1]) != -kInfinity) return {};
  const Tensor bias = equals->inputs[0];
  const bool isByRow = lastAxesOf(*sum) == 1 && attends.rank() == bias.rank();
  return isByRow && isNeverMinusInfinity(bias) ? bias : Tensor();
}

/// Whether `mixed` is an attention with that bias, and so is zero if the bias has empty rows.
bool attendsWith(Tensor mixed, Tensor bias) {
  if (const Node* guard = computedBy(mixed, "Where"); guard != nullptr && guardedLength(*guard))
    mixed = guard->inputs[1];
  if (const Node* fused = computedBy(mixed, "Attention")) {
    if (fused->inputs.size() != 4) return false;
    const Node* expansion = computedBy(fused->inputs[3], "Expand");
    return areSame(fused->inputs[3], bias) ||
           (expansion != nullptr && areSame(expansion->inputs[0], bias));
  }
  const Node* product = computedBy(mixed, "MatMul");
  const Node* softmax = product == nullptr ? nullptr : computedBy(product->inputs[0], "Softmax");
  const Node* sum = softmax == nullptr ? nullptr : computedBy(softmax->inputs[0], "Add");
  return sum != nullptr && areSame(sum->inputs[1], bias);
}

/// What the node only passes on. Empty if it may do more.
Tensor passedOn(const Node& node) {
  const Tensors& in = node.inputs;
  const Tensor result = node.outputs[0];
  if (node.type == "Mul") {
    const Node* flags = computedBy(in[1], "Cast");
    const Tensor bias = flags == nullptr ? Tensor() : biasThatHidesNoRow(flags->inputs[0]);
    return bias && attendsWith(in[0], bias) && in[0].rank() == result.rank() ? in[0] : Tensor();
  }
  if (node.type != "Where" || computedBy(result, "Where") == nullptr) return {};
  if (const Tensor bias = biasThatHidesNoRow(in[0]))
    return areSame(bias, in[1]) && in[2].rank() == 0 ? in[1] : Tensor();
  // The length that a product sums over is also its second operand's. If the result has an axis of
  // that size, it is empty whenever the guard would act.
  const Node* product = computedBy(in[1], "MatMul");
  const bool isIdle = product != nullptr && product->inputs[0].rank() > 1 &&
                      product->inputs[1].rank() > 1 &&
                      guardedLength(node) == product->inputs[0].size(-1) &&
                      std::ranges::count(result.shape(), product->inputs[1].size(-2)) > 0;
  return isIdle ? in[1] : Tensor();
}

/// Whether the Unsqueeze gives the [batch, 1, 1, length] of `1 - mask`.
bool spreadsPaddingMask(const Node& node, const Rewriter& rewriter) {
  Tensor x = node.outputs[0];
  if (!node.inputs[0].hasRank() || node.inputs[0].rank() != 2 || x.isConstant() ||
      x.shape() != Shape{node.inputs[0].size(0), 1, 1, node.inputs[0].size(1)}) {
    return false;
  }
  while (rewriter.isUsedOnce(x) && rewriter.usesOf(x)[0].user != nullptr) {
    const Node& next = *rewriter.usesOf(x)[0].user;
    if (next.type == "Sub") return numberIn(next.inputs[0]) == 1;
    if (next.type != "Expand" && next.type != "Cast" && next.type != "Identity") break;
    x = next.outputs[0];
  }
  return false;
}

}  // namespace

void simplifyMaskedAttention(Draft& graph) {
  if (!hasAnyNode(*graph.main, NameSet("Attention Softmax"))) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (node.type == "Unsqueeze" && !supportsAsItIs("Attention", DType::Float32) &&
        spreadsPaddingMask(node, rewriter)) {
      const Tensor rows = op("Unsqueeze", {node.inputs[0]}, {{"axes", Ints{1}}});
      rewriter.replaceOutput(0, op("Unsqueeze", {rows}, {{"axes", Ints{2}}}));
    } else if (const Tensor same = isFusible(node) ? passedOn(node) : Tensor()) {
      rewriter.replaceOutput(0, assumeShape(same, node.outputs[0].shape()));
    }
  });
}

}  // namespace jit2onnx
