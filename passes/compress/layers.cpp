#include "passes/compress/layers.h"

#include "passes/compress/weight_data.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

using enum Layer::Kind;

bool isWeight(Tensor x) {
  const Node* dequantization = producerIf(x, "DequantizeLinear");
  return isFloating(x.dtype()) && x.dtype() != DType::Float64 && x.hasRank() && x.rank() > 1 &&
         (dequantization == nullptr ? x : dequantization->inputs[0]).isConstant();
}

bool isEmbedding(const Node& gather) {
  const Tensor table = gather.inputs[0];
  const auto* axis = gather.find<int64_t>("axis");
  // A frozen module's weights have no names. Indexing names its axis, and an embedding does not.
  const bool isTable = weightNameOf(table).empty() ? axis == nullptr : isLearned(table);
  return isTable && table.isConstant() && table.rank() == 2 && gather.inputs[1].hasRank() &&
         (axis == nullptr || *axis == 0);
}

Layer layerOf(Layer::Kind kind, Tensor weight, const Node& node) {
  constexpr std::string_view kSuffix = ".weight";
  std::string path = weightNameOf(weight);
  if (path.ends_with(kSuffix)) path.resize(path.size() - kSuffix.size());
  if (path.empty() && node.modulePath != nullptr) path = *node.modulePath;
  return {kind, weight, path};
}

}  // namespace

std::optional<Layer> layerAt(const Node& node) {
  static const NameSet kFilters("Conv ConvTranspose GRU LSTM RNN");
  const Tensors& in = node.inputs;
  if (node.type == "Gather") {
    if (in[1].isConstant() || !isWeight(in[0]) || !isEmbedding(node)) return std::nullopt;
    return layerOf(Embedding, in[0], node);
  }
  if (kFilters.contains(node.type) && isWeight(in[1])) return layerOf(Other, in[1], node);
  if (node.type != "MatMul" && node.type != "Gemm" && node.type != "Einsum") return std::nullopt;
  if (in.size() < 2 || isWeight(in[0]) == isWeight(in[1])) return std::nullopt;
  if (isWeight(in[0])) return layerOf(Other, in[0], node);
  const bool isLinear = node.type != "Einsum" && in[1].rank() == 2 && in[0].hasRank();
  return layerOf(isLinear ? Linear : Other, in[1], node);
}

bool isLearned(Tensor x) {
  const std::string& name = weightNameOf(x);
  const std::string_view last = std::string_view(name).substr(name.rfind('.') + 1);
  return last.find("weight") != last.npos || last.ends_with("bias");
}

}  // namespace jit2onnx
