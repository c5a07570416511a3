// Losses that compare two tensors element by element, or embeddings pair by pair.

#include "symbolic/algorithms/distance.h"
#include "symbolic/algorithms/loss.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Gives the unreduced loss from the call's first arguments, in the dtype that PyTorch computes in.
using Loss = Tensor (*)(Call&, const Tensors& operands);

Tensor positivePart(Tensor x) { return maximum(x, 0); }

/// log(1 + exp(x)). The quotient restores what adding 1 rounds away.
Tensor softplusOf(Tensor x) {
  const Tensor small = exp(-abs(x));
  const Tensor rounded = small + 1;
  return positivePart(x) + where(rounded > 1, log(rounded) * (small / (rounded - 1)), small);
}

Tensor weighted(Call& call, Tensor losses) {
  return affine(losses, call.optionalTensor("weight"), {});
}

Tensor absoluteError(Call& /*call*/, const Tensors& in) { return abs(in[0] - in[1]); }
Tensor squaredError(Call& /*call*/, const Tensors& in) { return (in[0] - in[1]) * (in[0] - in[1]); }

/// PyTorch takes the exponential first, which overflows in the input's dtype.
Tensor softMargin(Call& call, const Tensors& in) {
  const Tensor exponent = -(in[0] * in[1]);
  const bool isFloat16 = call.tensor("self").dtype() == DType::Float16;
  constexpr double kLargestFloat16 = 65504;
  const Tensor overflows = isFloat16 ? exp(exponent) > kLargestFloat16 : isInf(exp(exponent));
  return where(overflows, kInfinity, softplusOf(exponent));
}

Tensor smoothAbsoluteError(Call& call, const Tensors& in) {
  const Tensor error = abs(in[0] - in[1]);
  const Tensor beta = call.scalar("beta").tensor(error.dtype());
  return where(error < beta, error * error * 0.5 / beta, error - (beta * 0.5));
}

Tensor huber(Call& call, const Tensors& in) {
  const Tensor error = abs(in[0] - in[1]);
  const Tensor delta = call.scalar("delta").tensor(error.dtype());
  return where(error < delta, error * error * 0.5, (error - (delta * 0.5)) * delta);
}

Tensor binaryCrossEntropy(Call& call, const Tensors& in) {
  constexpr double kLowestLog = -100;  // PyTorch's documented floor.
  const Tensor target = reshape(in[1], in[0].shape());
  const auto stored = [&](Tensor x) { return roundedAs(x, call.tensor("self").dtype()); };
  const auto term = [&](Tensor share, Tensor probability) {
    return stored(stored(share) * maximum(stored(log(probability)), kLowestLog));
  };
  return stored(weighted(call, stored(term(target - 1, 1 - in[0]) - term(target, in[0]))));
}

Tensor binaryCrossEntropyWithLogits(Call& call, const Tensors& in) {
  Tensor surprise = softplusOf(-in[0]);
  if (const Tensor positive = call.optionalTensor("pos_weight")) {
    surprise = surprise * (((cast(positive, surprise.dtype()) - 1) * in[1]) + 1);
  }
  return weighted(call, ((1 - in[1]) * in[0]) + surprise);
}

Tensor divergence(Call& call, const Tensors& in) {
  const Tensor target = in[1];
  if (call.flag("log_target")) return exp(target) * (target - in[0]);
  return (target * log(where(equal(target, 0), 1, target))) - (target * in[0]);
}

Tensor poisson(Call& call, const Tensors& in) {
  call.ignore({"eps"});
  const Tensor target = in[1];
  const Tensor loss = call.flag("log_input") ? exp(in[0]) - (target * in[0])
                                             : in[0] - (target * log(in[0] + call.scalar("eps")));
  if (!call.flag("full")) return loss;
  const Tensor stirling =
      (target * log(target)) - target + (log(target * (2 * std::numbers::pi)) * 0.5);
  return loss + where(target > 1, stirling, 0);
}

/// The target, in the dtype in which PyTorch compares it with 1 and -1. In uint8, -1 is 255.
Tensor labels(Call& call) {
  return asTensor(call.tensor("target"), commonType(Values{call.tensor("target"), -1}));
}

Tensor hingeEmbedding(Call& call, const Tensors& in) {
  const Tensor target = labels(call);
  return where(notEqual(target, 1), positivePart(call.scalar("margin") - in[0]), 0) +
         where(notEqual(target, -1), in[0], 0);
}

Tensor marginRanking(Call& call, const Tensors& in) {
  // Integers wrap around until the margin is added.
  const Tensor gap = call.tensor("target") * (call.tensor("input2") - call.tensor("input1"));
  return positivePart(cast(gap, in[0].dtype()) + call.scalar("margin"));
}

Tensor cosineEmbedding(Call& call, const Tensors& in) {
  constexpr double kEpsilon = 1e-12;  // What PyTorch adds to each squared norm.
  const bool floating = isFloating(call.tensor("input1").dtype());
  const Tensor a = floating ? in[0] : call.tensor("input1");
  const Tensor b = floating ? in[1] : call.tensor("input2");
  // Products of integers wrap around before they are summed.
  const auto dot = [&](Tensor x, Tensor y) { return sum(cast(x * y, in[0].dtype()), {-1}); };
  const Tensor cosine = dot(a, b) / sqrt((dot(a, a) + kEpsilon) * (dot(b, b) + kEpsilon));
  const Tensor target = labels(call);
  return where(equal(target, 1), 1 - cosine, 0) +
         where(equal(target, -1), positivePart(cosine - call.scalar("margin")), 0);
}

Tensor tripletMargin(Call& call, const Tensors& in) {
  const auto distance = [&](const char* a, const char* b) {
    return cast(
        pairwiseDistance(call.tensor(a), call.tensor(b), call.real("p"), call.scalar("eps")),
        in[0].dtype());
  };
  Tensor negative = distance("anchor", "negative");
  if (call.flag("swap")) negative = minimum(negative, distance("positive", "negative"));
  const Tensor allowed = distance("anchor", "positive") + call.scalar("margin");
  return positivePart(roundedAs(allowed, call.tensor("anchor").dtype()) - negative);
}

/// Each loss promotes integers, except the one that involves no float.
DType resultType(Call& call, const std::string& operand) {
  const DType dtype = call.tensor(operand).dtype();
  require(!isComplex(dtype), "losses of complex tensors are not supported");
  if (isFloating(dtype)) return dtype;
  if (call.name() != "aten::l1_loss") return DType::Float32;
  return lossReduction(call) == LossReduction::Sum ? DType::Int64 : dtype;
}

}  // namespace

void addLosses(Registry& rules) {
  const auto add = [&](const char* name, Loss loss, const std::vector<std::string>& operands) {
    const auto symbolic = [=](Call& call) {
      const DType dtype = resultType(call, operands[0]);
      Tensors wide;
      for (const std::string& operand : operands) {
        wide.push_back(cast(call.tensor(operand), mathType(dtype)));
      }
      return cast(reduceLoss(call, loss(call, wide)), dtype);
    };
    rules.add(name, symbolic).promote(operands);
  };
  const std::vector<std::string> pair = {"self", "target"};
  add("aten::l1_loss", absoluteError, pair);
  add("aten::mse_loss", squaredError, pair);
  add("aten::smooth_l1_loss", smoothAbsoluteError, pair);
  add("aten::huber_loss", huber, pair);
  add("aten::soft_margin_loss", softMargin, pair);
  add("aten::binary_cross_entropy", binaryCrossEntropy, pair);
  add("aten::binary_cross_entropy_with_logits", binaryCrossEntropyWithLogits, pair);
  add("aten::kl_div", divergence, pair);
  add("aten::poisson_nll_loss", poisson, {"input", "target"});
  add("aten::hinge_embedding_loss", hingeEmbedding, {"self"});
  add("aten::margin_ranking_loss", marginRanking, {"input1", "input2", "target"});
  add("aten::cosine_embedding_loss", cosineEmbedding, {"input1", "input2"});
  add("aten::triplet_margin_loss", tripletMargin, {"anchor", "positive", "negative"});
}

}  // namespace jit2onnx
