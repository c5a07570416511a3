#include "passes/cleanup/batch_norm.h"

#include "passes/cleanup/liveness.h"
#include "symbolic/build/arithmetic.h"
#include "symbolic/build/shapes.h"
#include "symbolic/core/builder.h"

namespace jit2onnx {
namespace {

struct Survey {
  Liveness liveness;
  std::vector<int> uses = std::vector<int>(builder().tensorCount());
  std::vector<Node*> norms;

  void use(Tensor x) { uses[x.info().id] += 1; }
  bool isUsedOnce(Tensor x) const { return uses[x.info().id] == 1; }

  void visit(const Block& block) {
    for (Node* node : block.nodes) {
      if (!liveness.isLive(*node)) continue;
      if (node->type == "BatchNormalization") norms.push_back(node);
      for (const Tensor& input : node->inputs) {
        if (input) use(input);
      }
      for (const Block* inner : node->blocks) visit(*inner);
    }
    for (const Tensor& output : block.outputs) use(output);
  }
};

/// Stored as it is, since the nodes that derive it are in no graph.
Tensor detached(Tensor constant) {
  constant.info().producer = nullptr;
  return constant;
}

void fold(Node& norm, const Survey& survey) {
  Node* conv = norm.inputs[0].info().producer;
  if (conv == nullptr || conv->type != "Conv" || !survey.isUsedOnce(norm.inputs[0])) return;
  const Tensor weight = conv->inputs[1];
  const auto isAtHand = [](Tensor x) { return x.isConstant() && x.info().block->open; };
  if (!std::all_of(conv->inputs.begin() + 1, conv->inputs.end(), isAtHand) ||
      !std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), isAtHand) ||
      !survey.isUsedOnce(weight)) {
    return;
  }
  const auto wide = [&](Tensor x) { return cast(x, mathType(weight.dtype())); };
  const auto* epsilon = norm.find<double>("epsilon");
  const Tensor scale =
      wide(norm.inputs[1]) / sqrt(wide(norm.inputs[4]) + (epsilon == nullptr ? 1e-5 : *epsilon));
  const Tensor shift = conv->inputs.size() > 2 ? wide(conv->inputs[2]) - wide(norm.inputs[3])
                                               : -wide(norm.inputs[3]);
  const Tensor bias = cast(wide(norm.inputs[2]) + (shift * scale), weight.dtype());
  const Tensor scaled = weight * alongAxis(cast(scale, weight.dtype()), 0, weight.rank());
  if (!scaled.isConstant() || !bias.isConstant()) return;
  conv->inputs = {conv->inputs[0], detached(scaled), detached(bias)};
  norm.type = "Identity";
  norm.inputs.resize(1);
}

}  // namespace

void foldBatchNorms(Block& draft, const Interface& interface) {
  Survey survey;
  for (const Port& output : interface.outputs) {
    survey.liveness.mark(output.tensor);
    survey.use(output.tensor);
  }
  survey.visit(draft);
  const Builder::Within within(draft);
  for (Node* norm : survey.norms) fold(*norm, survey);
}

}  // namespace jit2onnx
