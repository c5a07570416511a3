#include "passes/optimize/norms.h"

#include <cmath>
#include <unordered_set>

#include "passes/optimize/patterns.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {
namespace {

/// A kernel that takes the variance in one pass loses most digits if the numbers are close
/// together, as a few often are.
constexpr int64_t kFewestCentred = 8;

struct Mean {
  Tensor operand;
  int64_t axes;  // How many of the last ones, whose sizes are known.
};

Shape lastSizes(Tensor x, int64_t count) { return {x.shape().end() - count, x.shape().end()}; }

std::optional<Mean> overLastAxes(const Node* reduction, Tensor result) {
  if (reduction == nullptr) return std::nullopt;
  const Tensor x = reduction->inputs[0];
  const int64_t count = lastAxesOf(*reduction);
  if (count == 0 || !allKnown(lastSizes(x, count))) return std::nullopt;
  Shape kept = x.shape();
  std::fill(kept.end() - count, kept.end(), 1);
  return result.shape() == kept ? std::optional(Mean{x, count}) : std::nullopt;
}

std::optional<Mean> asMean(Tensor result) {
  Tensor x = result;
  if (const Node* restoring = computedBy(x, "Unsqueeze")) x = restoring->inputs[0];
  const std::optional<Scaled> scaled = asScaled(x);
  if (!scaled) return overLastAxes(computedBy(x, "ReduceMean"), result);
  const std::optional<Mean> sum = overLastAxes(computedBy(scaled->operand, "ReduceSum"), result);
  if (!sum) return std::nullopt;
  const auto count = static_cast<double>(product(lastSizes(sum->operand, sum->axes)).value());
  return std::abs((scaled->factor * count) - 1) <= 0x1p-23 ? sum : std::nullopt;
}

/// Empty unless `x` is a square.
Tensor rootOf(Tensor x) {
  if (const Node* power = computedBy(x, "Pow"); power != nullptr && numberIn(power->inputs[1]) == 2)
    return power->inputs[0];
  const Node* square = computedBy(x, "Mul");
  if (square == nullptr || !areSame(square->inputs[0], square->inputs[1])) return {};
  return square->inputs[0];
}

/// The `x` of `x - mean(x)`, or empty.
Tensor beforeCentring(Tensor centred, int64_t axes) {
  const Node* difference = computedBy(centred, "Sub");
  const std::optional<Mean> mean =
      difference == nullptr ? std::nullopt : asMean(difference->inputs[1]);
  const bool centres = mean && mean->axes == axes && areSame(mean->operand, difference->inputs[0]);
  return centres ? difference->inputs[0] : Tensor();
}

/// The `v` of `1 / sqrt(v)`, or empty.
Tensor underInverseRoot(Tensor x) {
  if (const Node* power = computedBy(x, "Pow"))
    return numberIn(power->inputs[1]) == -0.5 ? power->inputs[0] : Tensor();
  Tensor divisor;
  if (const Node* inverse = computedBy(x, "Reciprocal")) divisor = inverse->inputs[0];
  if (const Node* ratio = computedBy(x, "Div"); ratio != nullptr && numberIn(ratio->inputs[0]) == 1)
    divisor = ratio->inputs[1];
  const Node* root = divisor ? computedBy(divisor, "Sqrt") : nullptr;
  return root == nullptr ? Tensor() : root->inputs[0];
}

/// The node for `x / sqrt(radicand)`, with a weight of ones. Empty if that is no norm.
Tensor normOf(Tensor x, Tensor radicand) {
  for (const auto& [variance, addend] : eitherOrder(radicand, "Add")) {
    const std::optional<double> epsilon = numberIn(addend);
    const std::optional<Mean> mean = epsilon > 0 ? asMean(variance) : std::nullopt;
    const Tensor squared = mean ? rootOf(mean->operand) : Tensor();
    if (!squared) continue;
    const Tensor uncentred = beforeCentring(x, mean->axes);
    const Tensor alike = uncentred ? beforeCentring(squared, mean->axes) : Tensor();
    if (!areSame(squared, x) && !(alike && areSame(alike, uncentred))) continue;
    if (radicand.rank() != x.rank()) continue;
    const Shape sizes = lastSizes(x, mean->axes);
    const bool centres = uncentred && product(sizes).value() >= kFewestCentred;
    const char* type = centres ? "LayerNormalization" : "RMSNormalization";
    if (!supportsAsItIs(type, x.dtype())) continue;
    return op(type, {centres ? uncentred : x, full(sizes, 1, x.dtype())},
              {{"axis", -mean->axes}, {"epsilon", *epsilon}});
  }
  return {};
}

class NormFuser {
 public:
  explicit NormFuser(Draft& graph) : rewriter_(graph) {}

  void run() {
    rewriter_.forEachNode([&](const Node& node) {
      if (!isFusible(node)) return;
      const Tensor result = node.outputs[0];
      Tensor fused = bareNorm(result);
      if (!fused) fused = withParameter(result, "Mul");
      if (!fused) fused = withParameter(result, "Add");
      if (fused && fused.shape() == result.shape()) rewriter_.replaceOutput(0, fused);
    });
  }

 private:
  Tensor bareNorm(Tensor result) {
    Tensor norm;
    Tensor weight;
    const auto tryWith = [&](Tensor x, Tensor radicand) {
      if (norm || !radicand) return;
      norm = normOf(x, radicand);
      // The weight may be applied before the division.
      for (const auto& [inner, factor] : eitherOrder(x, "Mul")) {
        if (norm) return;
        norm = normOf(inner, radicand);
        if (norm) weight = factor;
      }
    };
    if (const Node* quotient = computedBy(result, "Div")) {
      if (const Node* root = computedBy(quotient->inputs[1], "Sqrt"))
        tryWith(quotient->inputs[0], root->inputs[0]);
    }
    for (const auto& [x, factor] : eitherOrder(result, "Mul")) tryWith(x, underInverseRoot(factor));
    if (!norm) return {};
    const Node& node = *norm.info().producer;
    if (weight) return extended(node, 1, weight);
    unweighted_.insert(&node);
    unbiased_.insert(&node);
    return norm;
  }

  /// Takes a weight or a bias into a norm that was fused just before.
  Tensor withParameter(Tensor result, std::string_view type) {
    const bool isBias = type == "Add";
    for (const auto& [x, parameter] : eitherOrder(result, type)) {
      const Node* norm = x.info().producer;
      if (!(isBias ? unbiased_ : unweighted_).contains(norm) || !rewriter_.isUsedOnce(x) ||
          x.info().block != result.info().block || (isBias && norm->type == "RMSNormalization")) {
        continue;
      }
      if (const Tensor fused = extended(*norm, isBias ? 2 : 1, parameter)) return fused;
    }
    return {};
  }

  /// Empty unless the parameter has one number for each normalized element.
  Tensor extended(const Node& norm, size_t position, Tensor parameter) {
    const Tensor x = norm.inputs[0];
    const Shape sizes = norm.inputs[1].shape();
    if (parameter.rank() > x.rank() || parameter.rank() < std::ssize(sizes) ||
        lastSizes(parameter, std::ssize(sizes)) != sizes || parameter.numel() != product(sizes)) {
      return {};
    }
    Tensors inputs = norm.inputs;
    inputs.resize(position + 1);
    inputs[position] = reshape(parameter, sizes);
    const Tensor fused = op(norm.type, inputs, norm.attributes);
    if (position == 1) unbiased_.insert(fused.info().producer);
    return fused;
  }

  Rewriter rewriter_;
  std::unordered_set<const Node*> unweighted_;
  std::unordered_set<const Node*> unbiased_;
};

}  // namespace

void fuseNorms(Draft& graph) {
  if (hasAnyNode(*graph.main, NameSet("ReduceMean ReduceSum"))) NormFuser(graph).run();
}

}  // namespace jit2onnx
