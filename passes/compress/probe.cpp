#include "passes/compress/probe.h"

#include "passes/compress/half.h"
#include "passes/compress/quantize.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/control.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {

std::vector<std::string> makeProbe(Draft& graph, Compression& compression) {
  std::optional<Quantizer> quantizer;
  if (compression.options().quantize != Quantize::None) quantizer.emplace(graph, compression);
  std::optional<HalfPlan> plan;
  if (compression.options().precision != Precision::Unchanged) plan.emplace(graph, compression);

  Tensor chosen;
  {
    const Draft::Within within(*graph.main);
    chosen = graph.addInput(TensorType::of(DType::Int64, {}));
  }
  graph.interface.inputs.push_back({kProbedLayerInput, chosen});

  std::vector<std::string> paths;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    const std::optional<Layer> layer = layerAt(node);
    const bool quantizes = quantizer && quantizer->takes(node);
    if (!layer || layer->path.empty() || !(quantizes || (plan && plan->runsInHalf(node)))) return;
    const int64_t number = std::ranges::find(paths, layer->path) - paths.begin();
    if (number == std::ssize(paths)) paths.push_back(layer->path);
    const Tensors results = ifElse(
        Scalar::of(equal(chosen, number)),
        [&] { return quantizes ? quantizer->emit(node) : emitInHalf(node, *plan); },
        [&] { return emitLike(node, node.inputs); });
    for (size_t i = 0; i < results.size(); ++i) rewriter.replaceOutput(i, results[i]);
  });
  return paths;
}

}  // namespace jit2onnx
