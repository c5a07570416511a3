#include "passes/optimize/batch_norm.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {
namespace {

bool hasKnownWeights(const Node& layer) {
  return std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                     [](Tensor x) { return x.isConstant(); });
}

/// The Conv that `norm` can be folded into, or null.
const Node* convBefore(const Node& norm, const Rewriter& rewriter) {
  const Node* conv = producerIf(norm.inputs[0], "Conv");
  // One from an outer block would be moved into a loop.
  const bool fits = conv != nullptr &&
                    norm.inputs[0].info().block == norm.outputs[0].info().block &&
                    rewriter.isUsedOnce(norm.inputs[0]) && rewriter.isUsedOnce(conv->inputs[1]) &&
                    hasKnownWeights(*conv) && hasKnownWeights(norm);
  return fits ? conv : nullptr;
}

/// Empty if the new weights cannot be computed at export time.
Tensor foldedConv(const Node& conv, const Node& norm) {
  const Tensor weight = conv.inputs[1];
  const auto wide = [&](Tensor x) { return cast(x, mathType(weight.dtype())); };
  const auto* epsilon = norm.find<double>("epsilon");
  const Tensor scale =
      wide(norm.inputs[1]) / sqrt(wide(norm.inputs[4]) + (epsilon == nullptr ? 1e-5 : *epsilon));
  const Tensor shift =
      conv.inputs.size() > 2 ? wide(conv.inputs[2]) - wide(norm.inputs[3]) : -wide(norm.inputs[3]);
  const Tensor bias = cast(wide(norm.inputs[2]) + (shift * scale), weight.dtype());
  const Tensor scaled = weight * alongAxis(cast(scale, weight.dtype()), 0, weight.rank());
  if (!scaled.isConstant() || !bias.isConstant()) return {};
  draft().setModulePath(conv.modulePath);
  return shapedOp("Conv", {conv.inputs[0], scaled, bias}, conv.attributes, conv.outputs[0].shape());
}

}  // namespace

void foldBatchNorms(Draft& graph) {
  if (!hasAnyNode(*graph.main, NameSet("BatchNormalization"))) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    const Node* conv = node.type == "BatchNormalization" ? convBefore(node, rewriter) : nullptr;
    if (conv == nullptr) return;
    if (const Tensor folded = foldedConv(*conv, node)) rewriter.replaceOutput(0, folded);
  });
}

}  // namespace jit2onnx
