#include "passes/optimize/attention.h"

#include <cmath>
#include <ranges>

#include "passes/optimize/patterns.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

/// Adding this to a score gives the same as putting it in the score's place.
constexpr double kHighestAbsorbing = -1e30;

/// `x` before an Expand of its first axis alone.
Tensor beforeBatchExpansion(Tensor x) {
  const Node* expansion = computedBy(x, "Expand");
  if (expansion == nullptr) return x;
  const Tensor given = expansion->inputs[0];
  const auto rest = std::views::drop(1);
  return std::ranges::equal(given.shape() | rest, x.shape() | rest) ? given : x;
}

/// [batch, heads, length, width], before each head was repeated for the queries that share it.
Tensor beforeSharing(Tensor x) {
  const Node* merging = computedBy(x, "Reshape");
  const Node* repeating = merging == nullptr ? nullptr : computedBy(merging->inputs[0], "Expand");
  if (repeating == nullptr || repeating->outputs[0].rank() != 5) return x;
  const Shape& all = repeating->outputs[0].shape();
  const Tensor given = repeating->inputs[0];
  const bool shares = all[1].known() && given.shape() == Shape{all[0], all[1], 1, all[3], all[4]} &&
                      x.shape() == Shape{all[0], all[1] * all[2], all[3], all[4]};
  return shares ? reshape(given, {all[0], all[1], all[3], all[4]}) : x;
}

void shareHeads(Tensor& key, Tensor& value) {
  const Tensor fewerKeys = beforeSharing(key);
  const Tensor fewerValues = beforeSharing(value);
  if (fewerKeys.size(1) != fewerValues.size(1)) return;
  key = fewerKeys;
  value = fewerValues;
}

/// What `x` is a rearranged projection of, or empty.
Tensor projectedFrom(Tensor x) {
  static const NameSet kSteps(
      "Add Div Expand Gather Gemm Identity LayerNormalization MatMul Mul RMSNormalization Reshape "
      "RotaryEmbedding Slice Split Squeeze Transpose Unsqueeze");
  for (const Node* step = x.info().producer; step != nullptr && kSteps.contains(step->type);
       step = x.info().producer) {
    const auto isData = [](Tensor other) {
      return other && !other.isConstant() && isFloating(other.dtype());
    };
    if (step->type != "RotaryEmbedding" &&
        std::ranges::any_of(step->inputs | std::views::drop(1), isData)) {
      break;
    }
    x = step->inputs[0];
    if (step->type == "MatMul" || step->type == "Gemm") return x;
  }
  return {};
}

/// If so, a NaN in a hidden key is in its value too, and reaches the result whatever the mask is.
bool haveOneSource(Tensor key, Tensor value) {
  const Tensor ofKey = projectedFrom(key);
  const Tensor ofValue = projectedFrom(value);
  return areSame(key, value) || (ofKey && ofValue && areSame(ofKey, ofValue));
}

/// With a row for each query, and a column for each value.
Tensor asMask(Tensor bias, Size queries, Tensor value) {
  bias = withRank(bias, 4);
  const Shape shape = {bias.size(0), bias.size(1), queries, value.size(2)};
  if (bias.size(2) != queries || bias.size(3) == shape[3] || shape[3].known())
    return expand(bias, shape);
  // Each layer's cache may have a length of its own, and one node reads it.
  return shapedOp("Expand", {bias, op("Shape", {value}, {{"start", 2}, {"end", 3}})}, {}, shape);
}

/// `query @ keys * scale + bias`.
struct Scores {
  Tensor query;
  Tensor keys;  // Transposed.
  double scale = 1;
  Tensor bias = {};
  /// Whether some were overwritten, which hides a NaN where adding a bias does not.
  bool isFilled = false;
};

class AttentionFuser {
 public:
  explicit AttentionFuser(const Rewriter& rewriter) : rewriter_(rewriter) {}

  /// Empty unless the product is the last step of an attention.
  Tensor fuse(const Node& product) const {
    const Tensor result = product.outputs[0];
    if (computedBy(result, "MatMul") == nullptr || result.rank() < 3 || result.rank() > 4)
      return {};
    const Node* softmax = privately(product.inputs[0], "Softmax");
    if (softmax == nullptr || softmax->outputs[0].info().block != result.info().block) return {};
    const Tensor weights = softmax->outputs[0];
    const auto* axis = softmax->find<int64_t>("axis");
    if (axis != nullptr && wrapAxis(*axis, weights.rank()) != weights.rank() - 1) return {};
    const std::optional<Scores> scores = scoresIn(softmax->inputs[0]);
    if (!scores || !std::isnormal(static_cast<float>(scores->scale))) return {};

    Tensors parts = {scores->query, scores->keys, product.inputs[1]};
    for (Tensor& part : parts) {
      if (part.rank() != result.rank()) return {};
      part = beforeBatchExpansion(part);
    }
    parts[1] = transpose(parts[1], -1, -2);
    if (scores->isFilled && !builder().settings().assumesNoNaN &&
        !haveOneSource(parts[1], parts[2]))
      return {};
    if (result.rank() == 4) return emit(parts, scores->bias, scores->scale, result.shape());
    for (Tensor& part : parts) part = unsqueeze(part, {1});
    const Tensor bias = scores->bias ? unsqueeze(withRank(scores->bias, 3), {1}) : Tensor();
    const Tensor mixed =
        emit(parts, bias, scores->scale, {result.size(0), 1, result.size(1), result.size(2)});
    return mixed ? squeeze(mixed, {1}) : mixed;
  }

 private:
  /// What something else reads would be computed twice.
  const Node* privately(Tensor x, std::string_view type) const {
    return isPrivate(x, rewriter_) ? computedBy(x, type) : nullptr;
  }

  std::optional<Scores> scoresIn(Tensor x, int depth = 0) const {
    constexpr int kDeepest = 6;
    if (depth > kDeepest || !isPrivate(x, rewriter_)) return std::nullopt;
    if (const Node* product = computedBy(x, "MatMul"))
      return Scores{product->inputs[0], product->inputs[1]};
    if (const std::optional<Scaled> scaled = asScaled(x)) {
      std::optional<Scores> scores = scoresIn(scaled->operand, depth + 1);
      if (!scores || !(scaled->factor > 0)) return std::nullopt;
      scores->scale *= scaled->factor;
      if (scores->bias) scores->bias = scores->bias * scaled->factor;
      return scores;
    }
    for (const auto& [inner, addend] : eitherOrder(x, "Add")) {
      std::optional<Scores> scores = scoresIn(inner, depth + 1);
      if (!scores) continue;
      scores->bias = scores->bias ? scores->bias + addend : addend;
      return scores;
    }
    const Node* choice = computedBy(x, "Where");
    for (size_t kept = 1; choice != nullptr && kept <= 2; ++kept) {
      const std::optional<double> filler = numberIn(choice->inputs[3 - kept]);
      if (!filler || !(*filler <= kHighestAbsorbing)) continue;
      std::optional<Scores> scores = scoresIn(choice->inputs[kept], depth + 1);
      if (!scores) continue;
      Tensors inputs = choice->inputs;
      inputs[kept] = scores->bias ? scores->bias : constant(0, x.dtype());
      scores->bias = op("Where", inputs);
      scores->isFilled = true;
      return scores;
    }
    return std::nullopt;
  }

  /// The node broadcasts neither its operands nor the last two axes of its mask.
  static Tensor emit(const Tensors& parts, Tensor bias, double scale, const Shape& shape) {
    Tensor key = parts[1];
    Tensor value = parts[2];
    const Size heads = shape[1];
    const auto fits = [&](Tensor x) {
      return x.size(3).known() && x.numel() != 0 && (x.size(1) == heads || x.size(1) == 1);
    };
    if (!heads.known() || !std::ranges::all_of(parts, fits) || parts[0].size(1) != heads ||
        key.size(1) != value.size(1) || parts[0].size(3) != key.size(3) ||
        (key.size(2) != value.size(2) && key.size(2).known())) {
      return {};
    }
    shareHeads(key, value);
    const auto batched = [&](Tensor x, Size length) {
      return expand(x, {shape[0], x.size(1), length, x.size(3)});
    };
    if (bias) bias = asMask(bias, shape[2], value);
    return shapedOp("Attention",
                    {batched(parts[0], shape[2]), batched(key, key.size(2)),
                     batched(value, value.size(2)), bias},
                    {{"scale", scale}}, shape);
  }

  const Rewriter& rewriter_;
};

/// The Concat of a cache and what is new, if only these nodes and the model's outputs read it.
const Node* cacheBehind(Tensor x, const Rewriter& rewriter, const Node& attention,
                        const Node* measuring) {
  const Node* joining = x.isConstant() ? nullptr : producerIf(x, "Concat");
  const auto isAllowed = [&](const Use& use) {
    return use.user == nullptr || use.user == &attention || use.user == measuring;
  };
  const bool fits = joining != nullptr && joining->inputs.size() == 2 &&
                    x.info().block == attention.outputs[0].info().block &&
                    std::ranges::all_of(joining->inputs, &Tensor::hasRank) &&
                    *joining->find<int64_t>("axis") == 2 &&
                    std::ranges::all_of(rewriter.usesOf(x), isAllowed);
  return fits ? joining : nullptr;
}

/// The result, and the keys and values with their cache. Empty if the node has no cache.
Tensors withCache(const Node& node, const Rewriter& rewriter) {
  Tensor mask = node.inputs.size() > 3 ? node.inputs[3] : Tensor();
  const Node* expansion = mask ? producerIf(mask, "Expand") : nullptr;
  const Node* measuring =
      expansion == nullptr ? nullptr : producerIf(expansion->inputs[1], "Shape");
  const auto isOfLength = [](const Node& shape) {
    const auto* start = shape.find<int64_t>("start");
    return start != nullptr && *start == 2;
  };
  if (measuring != nullptr && !(measuring->inputs[0].is(node.inputs[2]) &&
                                measuring->outputs[0].numel() == 1 && isOfLength(*measuring)))
    measuring = nullptr;
  const Node* keys = cacheBehind(node.inputs[1], rewriter, node, nullptr);
  const Node* values = cacheBehind(node.inputs[2], rewriter, node, measuring);
  // A cache moves the diagonal of a causal mask.
  const auto* isCausal = node.find<int64_t>("is_causal");
  if (keys == nullptr || values == nullptr || (isCausal != nullptr && *isCausal != 0)) return {};
  // The node needs a new key for each call, which there is if there is one for each query.
  const Size fresh = node.inputs[0].size(2);
  if (keys->inputs[1].size(2) != fresh || values->inputs[1].size(2) != fresh) return {};
  if (measuring != nullptr) {
    const Tensor length =
        op("Shape", {values->inputs[0]}, measuring->attributes) + toTensor(Shape{fresh});
    mask = shapedOp("Expand", {expansion->inputs[0], length}, {}, mask.shape());
  }
  std::vector<TensorType::Dims> dims;
  for (const Tensor& x : {node.outputs[0], node.inputs[1], node.inputs[2]})
    dims.emplace_back(x.shape().begin(), x.shape().end());
  return multiOp("Attention",
                 {node.inputs[0], keys->inputs[1], values->inputs[1], mask, keys->inputs[0],
                  values->inputs[0]},
                 node.attributes, dims.size(), dims);
}

bool isPlainAttention(const Node& node) {
  return node.type == "Attention" && isFusible(node) && node.inputs.size() <= 4 &&
         node.outputs[0].rank() == 4;
}

}  // namespace

void fuseAttention(Draft& graph) {
  if (!supportsAsItIs("Attention", DType::Float32)) return;
  Rewriter rewriter(graph);
  const AttentionFuser fuser(rewriter);
  std::unordered_map<const TensorInfo*, Size> lengths;
  rewriter.forEachNode([&](const Node& node) {
    if (!isFusible(node)) return;
    if (node.type == "MatMul") {
      const Tensor fused = fuser.fuse(node);
      if (!fused) return;
      lengths.emplace(&fused.info(), node.inputs[0].size(-1));
      rewriter.replaceOutput(0, fused);
    } else if (node.type == "Where") {
      // That guard is for a fault of MatMul.
      const auto length = lengths.find(&node.inputs[1].info());
      if (length != lengths.end() && guardedLength(node) == length->second)
        rewriter.replaceOutput(0, node.inputs[1]);
    } else if (isPlainAttention(node)) {
      Tensors inputs = node.inputs;
      shareHeads(inputs[1], inputs[2]);
      if (inputs[1].is(node.inputs[1])) return;
      rewriter.replaceOutput(0,
                             shapedOp(node.type, inputs, node.attributes, node.outputs[0].shape()));
    }
  });
}

void fuseAttentionCaches(Draft& graph) {
  if (!hasAnyNode(*graph.main, NameSet("Attention"))) return;
  std::unordered_map<const TensorInfo*, Tensor> presents;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    const Tensors results = isPlainAttention(node) ? withCache(node, rewriter) : Tensors();
    if (results.empty()) return;
    for (const size_t i : {1, 2}) presents[&node.inputs[i].info()] = results[i];
    rewriter.replaceOutput(0, results[0]);
  });
  for (Port& output : graph.interface.outputs) {
    const auto present = presents.find(&output.tensor.info());
    if (present != presents.end()) output.tensor = present->second;
  }
}

}  // namespace jit2onnx
