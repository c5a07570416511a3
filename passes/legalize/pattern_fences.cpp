#include "passes/legalize/pattern_fences.h"

#include <array>

#include "passes/legalize/no_ops.h"
#include "symbolic/emit/op.h"
#include "symbolic/support/names.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

bool readsFrom(const Node* node, std::string_view type) {
  return node != nullptr && std::ranges::any_of(node->inputs, [&](Tensor input) {
           return input && originIf(input, type) != nullptr;
         });
}

bool isLikeSoftplus(const Node& reader, Tensor x) {
  return reader.type == "Log" && readsFrom(originIf(x, "Add"), "Exp");
}

bool isLikeGelu(const Node& reader, Tensor x) {
  return reader.type == "Add" && (originIf(x, "Erf") != nullptr || originIf(x, "Tanh") != nullptr);
}

bool isLikeNorm(const Node& reader, Tensor x) {
  if (reader.type != "Clip" && reader.type != "Div") return false;
  const Node* root = originIf(x, "Sqrt");
  return originIf(x, "ReduceL2") != nullptr ||
         (root != nullptr && readsFrom(originIf(root->inputs[0], "Add"), "ReduceMean"));
}

bool scalesOrShifts(const Node& node) {
  static const NameSet kTypes("Add Div Mul Sub");
  return kTypes.contains(node.type);
}

/// Whether `x` is a product of matrices, scaled or shifted by constants.
bool isAffineProduct(Tensor x) {
  const Node* node = pastNoOps(x).info().producer;
  while (node != nullptr && scalesOrShifts(*node) &&
         std::ranges::any_of(node->inputs, &Tensor::isConstant)) {
    const Tensor varying = node->inputs[node->inputs[0].isConstant() ? 1 : 0];
    node = pastNoOps(varying).info().producer;
  }
  return node != nullptr && (node->type == "MatMul" || node->type == "Gemm");
}

bool isLikeBias(const Node& reader, Tensor x) {
  const auto hasSeveralAxes = [](Tensor other) { return other.isConstant() && other.rank() > 1; };
  return scalesOrShifts(reader) && std::ranges::any_of(reader.inputs, hasSeveralAxes) &&
         isAffineProduct(x);
}

bool isLikeSoftmax(const Node& reader, Tensor x) {
  const Node* total = originIf(x, "ReduceSum");
  return reader.type == "Div" && readsFrom(total, "Exp") && x.hasRank() &&
         x.rank() < total->inputs[0].rank();
}

bool isAbsOfJoined(const Node& reader, Tensor x) {
  return reader.type == "Abs" && originIf(x, "Concat") != nullptr;
}

bool isDequantized(const Node& /*reader*/, Tensor x) {
  return originIf(x, "DequantizeLinear") != nullptr;
}

bool isQuantizedNext(const Node& reader, Tensor x) {
  return reader.type == "QuantizeLinear" && x.is(reader.inputs[0]);
}

struct Pattern {
  Fault fault;
  /// Whether the pattern runs through this operand of this node.
  bool (*matches)(const Node& reader, Tensor operand);
};

constexpr auto kPatterns = std::to_array<Pattern>({
    {Fault::FusionByOperatorsAlone, isLikeSoftplus},
    {Fault::FusionByOperatorsAlone, isLikeGelu},
    {Fault::FusionByOperatorsAlone, isLikeNorm},
    {Fault::FusionByOperatorsAlone, isLikeBias},
    {Fault::LooseSoftmaxFusion, isLikeSoftmax},
    {Fault::AbsMovedBeforeConcat, isAbsOfJoined},
    {Fault::BrokenIntegerKernels, isDequantized},
    {Fault::BrokenIntegerKernels, isQuantizedNext},
});

}  // namespace

void fenceMistakenPatterns(Draft& graph) {
  if (std::ranges::none_of(kPatterns, hasFault, &Pattern::fault)) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor x = node.inputs[i];
      if (!x || x.isConstant()) continue;
      Tensor fenced = x;
      for (const Pattern& pattern : kPatterns) {
        // Neither runtime sees that this does nothing, as both do of an Identity.
        if (hasFault(pattern.fault) && pattern.matches(node, x))
          fenced = op("Max", {fenced, fenced});
      }
      if (!fenced.is(x)) rewriter.replaceInput(i, fenced);
    }
  });
}

}  // namespace jit2onnx
