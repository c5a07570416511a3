#include "passes/legalize/norm_fences.h"

#include "passes/legalize/no_ops.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/constant.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

/// How many of the last axes the node averages over, and keeps. 0 if it does anything else.
int64_t trailingAxesOf(const Node& mean) {
  const Tensor x = mean.inputs[0];
  const auto* keeps = mean.find<int64_t>("keepdims");
  if (!x.hasRank() || (keeps != nullptr && *keeps == 0)) return 0;
  Ints axes;
  if (const auto* listed = mean.find<Ints>("axes")) axes = *listed;
  if (mean.inputs.size() > 1 && mean.inputs[1].isConstant()) axes = knownIntegers(mean.inputs[1]);
  for (int64_t& axis : axes) axis = wrapAxis(axis, x.rank());
  std::ranges::sort(axes);
  return !axes.empty() && axes[0] == x.rank() - std::ssize(axes) ? std::ssize(axes) : 0;
}

/// `mean(pow(x, exponent)) + epsilon`, in either order.
class Variance {
 public:
  static std::optional<Variance> at(const Node& sum) {
    if (sum.type != "Add") return std::nullopt;
    for (const Tensor& operand : sum.inputs) {
      const Node* mean = originIf(operand, "ReduceMean");
      const Node* power = mean == nullptr ? nullptr : originIf(mean->inputs[0], "Pow");
      if (power != nullptr) return Variance(sum, *mean, *power);
    }
    return std::nullopt;
  }

  /// Whether `product`, which scales `quotient`, is a norm such as the runtime takes it for.
  bool makesNorm(const Node& quotient, const Node& product) const {
    const Tensor epsilon = sum_->inputs[1];
    const bool isPlain = x_.dtype() == DType::Float32 && axes_ > 0 && axes_ < x_.rank() &&
                         isNumber(exponent_, 2) && epsilon.isConstant() && epsilon.rank() == 0 &&
                         epsilon.dtype() == DType::Float32 && quotient.inputs[0].is(x_);
    if (!isPlain) return false;
    const Tensor weight = otherOperand(product, quotient.outputs[0]);
    const Shape normalized(x_.shape().end() - axes_, x_.shape().end());
    return allKnown(normalized) && weight.hasRank() && weight.shape() == normalized &&
           centresRightly(weight);
  }

 private:
  Variance(const Node& sum, const Node& mean, const Node& power)
      : sum_(&sum), x_(power.inputs[0]), exponent_(power.inputs[1]), axes_(trailingAxesOf(mean)) {}

  /// A subtracted mean is fused too, and so are casts around it, though the node has one dtype.
  bool centresRightly(Tensor weight) const {
    const Node* difference = originIf(x_, "Sub");
    const auto isMean = [](Tensor x) { return originIf(x, "ReduceMean") != nullptr; };
    if (difference == nullptr || std::ranges::none_of(difference->inputs, isMean)) return true;
    // That kernel takes the variance in one pass. A few numbers are often so close that this loses
    // most digits.
    constexpr int64_t kFewestNumbers = 8;
    if (weight.numel().value() < kFewestNumbers) return false;
    const Node* mean = originIf(difference->inputs[1], "ReduceMean");
    return mean != nullptr && mean->inputs[0].is(difference->inputs[0]) &&
           trailingAxesOf(*mean) == axes_ && weight.dtype() == x_.dtype() &&
           pastNoOps(mean->inputs[0]).dtype() == x_.dtype() && difference->outputs[0].is(x_);
  }

  const Node* sum_;
  Tensor x_;
  Tensor exponent_;
  int64_t axes_;
};

bool wouldFuseWrongly(const Rewriter& rewriter, const Node& sum) {
  const std::optional<Variance> variance = Variance::at(sum);
  if (!variance) return false;
  for (const Node* root : readersPastNoOps(rewriter, sum.outputs[0], "Sqrt")) {
    for (const Node* quotient : readersPastNoOps(rewriter, root->outputs[0], "Div")) {
      for (const Node* product : readersPastNoOps(rewriter, quotient->outputs[0], "Mul")) {
        if (!variance->makesNorm(*quotient, *product)) return true;
      }
    }
  }
  return false;
}

}  // namespace

void fenceLooseNormFusions(Draft& graph) {
  if (!hasFault(Fault::LooseNormFusion) || !hasAnyNode(*graph.main, NameSet("ReduceMean"))) return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (wouldFuseWrongly(rewriter, node)) rewriter.replaceOutput(0, op("Sum", node.inputs));
  });
}

}  // namespace jit2onnx
