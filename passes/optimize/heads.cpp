#include "passes/optimize/heads.h"

#include <algorithm>
#include <unordered_map>

#include "passes/optimize/patterns.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {
namespace {

/// Between [batch, length, heads, width] and [batch, heads, length, width].
bool movesHeads(const Node* node) {
  return node != nullptr && node->type == "Transpose" &&
         *node->find<Ints>("perm") == Ints{0, 2, 1, 3};
}

/// A product with one number for each query, such as the 0 of a query that attends to nothing.
bool scalesRows(const Node& node) {
  if (node.type != "Mul" || !node.inputs[1].hasRank() || !node.outputs[0].hasRank()) return false;
  const Shape& sizes = node.inputs[1].shape();
  const auto isShared = [&](size_t back) {
    return sizes.size() < back || sizes[sizes.size() - back] == 1;
  };
  return node.outputs[0].shape() == node.inputs[0].shape() && isShared(1) && isShared(3);
}

/// Whether nothing needs `x` with its heads on the second axis.
bool isOnlyMoved(Tensor x, const Rewriter& rewriter) {
  return std::ranges::all_of(rewriter.usesOf(x), [&](const Use& use) {
    const Node* user = use.user;
    return movesHeads(user) || (user != nullptr && scalesRows(*user) && user->inputs[0].is(x) &&
                                isOnlyMoved(user->outputs[0], rewriter));
  });
}

/// An operand of Attention as [batch, length, heads * width]. Empty if that would take a copy.
Tensor withHeadsMerged(Tensor x, const Rewriter& rewriter) {
  const Node* rotation = computedBy(x, "RotaryEmbedding");
  if (rotation != nullptr &&
      (!isPrivate(x, rewriter) || rotation->find<int64_t>("num_heads") != nullptr))
    return {};
  const Node* move = computedBy(rotation == nullptr ? x : rotation->inputs[0], "Transpose");
  if (!movesHeads(move) || !x.size(1).known() || !x.size(3).known()) return {};
  const Shape shape = {x.size(0), x.size(2), x.size(1) * x.size(3)};
  const Tensor merged = reshape(move->inputs[0], shape);
  if (rotation == nullptr) return merged;
  Tensors inputs = rotation->inputs;
  inputs[0] = merged;
  Attributes attributes = rotation->attributes;
  attributes.emplace_back("num_heads", x.size(1).value());
  return shapedOp(rotation->type, inputs, attributes, shape);
}

/// The outputs of the same Attention on three axes. Empty if it would be no faster.
Tensors onThreeAxes(const Node& attention, const Rewriter& rewriter) {
  const Tensor result = attention.outputs[0];
  const auto hasFourAxes = [](Tensor x) { return x && x.hasRank() && x.rank() == 4; };
  if (result.dtype() != DType::Float32 || !std::ranges::all_of(attention.outputs, hasFourAxes) ||
      !isOnlyMoved(result, rewriter) || attention.find<int64_t>("q_num_heads") != nullptr) {
    return {};
  }
  Tensors inputs = attention.inputs;
  for (const size_t i : {0, 1, 2}) {
    inputs[i] = withHeadsMerged(inputs[i], rewriter);
    if (!inputs[i]) return {};
  }
  // ONNX 1.22's inference takes a width that it cannot tell for 0, and then rejects the file.
  const Shape values = inputs[2].shape();
  inputs[2] = shapedOp("Reshape", {inputs[2], toTensor(Shape{0, 0, values[2]})}, {}, values);
  Attributes attributes = attention.attributes;
  attributes.emplace_back("q_num_heads", attention.inputs[0].size(1).value());
  attributes.emplace_back("kv_num_heads", attention.inputs[1].size(1).value());
  std::vector<TensorType::Dims> dims;
  for (const Tensor& x : attention.outputs) dims.emplace_back(x.shape().begin(), x.shape().end());
  dims[0] = {result.size(0), result.size(2), result.size(1) * result.size(3)};
  return multiOp(attention.type, inputs, attributes, dims.size(), dims);
}

/// For a Shape that reads the length after the move, which would keep the Transpose alive.
Tensor lengthBeforeMove(const Node& shape) {
  const Node* move = computedBy(shape.inputs[0], "Transpose");
  const auto* start = shape.find<int64_t>("start");
  if (!movesHeads(move) || start == nullptr || *start != 2 || shape.outputs[0].numel() != 1)
    return {};
  return op("Shape", {move->inputs[0]}, {{"start", 1}, {"end", 2}});
}

}  // namespace

void fuseHeadSplits(Draft& graph) {
  if (!hasAnyNode(*graph.main, NameSet("Attention"))) return;
  // The new results, by the old tensors that have their elements: before the move, and after it.
  std::unordered_map<const TensorInfo*, Tensor> beforeMove;
  std::unordered_map<const TensorInfo*, Tensor> afterMove;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (node.type == "Attention") {
      const Tensors results = onThreeAxes(node, rewriter);
      if (!results.empty()) beforeMove.emplace(&node.outputs[0].info(), results[0]);
      for (size_t i = 1; i < results.size(); ++i) rewriter.replaceOutput(i, results[i]);
    } else if (node.type == "Shape") {
      if (const Tensor length = lengthBeforeMove(node)) rewriter.replaceOutput(0, length);
    } else if (node.type == "Mul" || node.type == "Transpose" || node.type == "Reshape") {
      const auto& sources = node.type == "Reshape" ? afterMove : beforeMove;
      const auto source = sources.find(&node.inputs[0].info());
      if (source == sources.end() || !node.outputs[0].hasRank()) return;
      const Tensor result = source->second;
      if (node.type == "Mul") {
        const Tensor factor = squeeze(withRank(node.inputs[1], 4), {1});
        beforeMove.emplace(&node.outputs[0].info(), op("Mul", {result, factor}));
      } else {
        const Tensor reshaped = reshape(result, node.outputs[0].shape());
        afterMove.emplace(&reshaped.info(), result);
        rewriter.replaceOutput(0, reshaped);
      }
    }
  });
}

}  // namespace jit2onnx
