// Losses over scores for classes.

#include "symbolic/algorithms/loss.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor widened(Tensor x) { return cast(x, mathType(x.dtype())); }

/// The scores as [N, classes, ...].
Tensor batchedScores(Call& call) { return withRank(widened(call.tensor("self")), 2); }

/// Reduces losses that are [N, ...], and drops the batch axis again where the input had none.
Tensor finish(Call& call, Tensor losses, bool batched, Tensor total = {}) {
  const Tensor result = reduceLoss(call, batched ? losses : squeeze(losses, {0}), total);
  return cast(result, call.tensor("self").dtype());
}

Tensor weightedByClass(Call& call, Tensor x) {
  return call.has("weight") ? affine(x, alongAxis(call.tensor("weight"), 1, x.rank()), {}) : x;
}

Tensor scoreOf(Tensor scores, Tensor classes) {
  return squeeze(gatherElements(scores, 1, unsqueeze(classes, {1})), {1});
}

Scalar smoothingOf(Call& call) {
  return call.has("label_smoothing") ? call.scalar("label_smoothing") : 0;
}

Tensor negativeLogLikelihood(Call& call, Tensor logs) {
  const DType dtype = logs.dtype();
  Shape shape = logs.shape();
  shape.erase(shape.begin() + 1);
  const Tensor target = reshape(cast(call.tensor("target"), DType::Int64), shape);
  const Tensor ignored = equal(target, call.size("ignore_index"));
  const Tensor classes = where(ignored, 0, target);
  const Tensor weights = call.has("weight") ? take(cast(call.tensor("weight"), dtype), 0, classes)
                                            : constant(1, dtype);
  Tensor losses = -scoreOf(logs, classes) * weights;
  if (const Scalar smoothing = smoothingOf(call); !smoothing.is(0)) {
    const Tensor share = smoothing.tensor(dtype);
    const Tensor uniform = sum(weightedByClass(call, logs), {1}) * (share / logs.size(1));
    losses = (losses * (1 - share)) - where(share > 0, uniform, 0);
  }
  const Tensor counted = where(ignored, 0, weights);
  return finish(call, where(ignored, 0, losses), call.tensor("self").rank() > 1,
                sum(counted, allAxes(counted)));
}

Tensor crossEntropy(Call& call) {
  const Tensor logs = softmax(batchedScores(call), 1, "LogSoftmax");
  if (!isFloating(call.tensor("target").dtype())) return negativeLogLikelihood(call, logs);
  const Tensor share = smoothingOf(call).tensor(logs.dtype());
  const Tensor target =
      (cast(call.tensor("target"), logs.dtype()) * (1 - share)) + (share / logs.size(1));
  return finish(call, -sum(weightedByClass(call, logs * target), {1}),
                call.tensor("self").rank() > 1);
}

Tensor multiMargin(Call& call) {
  const Tensor scores = batchedScores(call);
  const Tensor classes = reshape(call.tensor("target"), {scores.size(0), 1});
  const Tensor excess = call.scalar("margin") - gatherElements(scores, 1, classes) + scores;
  const Tensor counts = (excess > 0) & notEqual(arange(scores.size(1)), classes);
  Tensor terms = where(counts, pow(excess, call.scalar("p")), 0);
  if (call.has("weight"))
    terms = affine(terms, take(flatten(call.tensor("weight")), 0, classes), {});
  return finish(call, sum(terms, {1}) / scores.size(1), call.tensor("target").rank() > 0);
}

/// Each row of the target lists classes, up to its first negative entry.
Tensor multiLabelMargin(Call& call) {
  const Tensor scores = batchedScores(call);
  const Size count = scores.size(1);
  const Tensor target = reshape(call.tensor("target"), scores.shape());
  const Tensor stops = padAxis(cast(target < 0, DType::Float32), 1, 0, 1, 1);
  const Tensor listed = arange(count) < op("ArgMax", {stops}, {{"axis", 1}});
  const Tensor marks =
      scatterElements(fullLike(stops, 0, DType::Float32), 1, where(listed, target, count),
                      fullLike(target, 1, DType::Float32));
  const Tensor isOther = narrow(marks, 1, 0, count) < 1;
  const Tensor labelled = gatherElements(scores, 1, where(listed, target, 0));
  const Tensor excess = 1 - unsqueeze(labelled, {2}) + unsqueeze(scores, {1});
  const Tensor counts = unsqueeze(listed, {2}) & unsqueeze(isOther, {1}) & (excess > 0);
  return finish(call, sum(where(counts, excess, 0), {1, 2}) / count,
                call.tensor("self").rank() > 1);
}

/// log(sum(exp(terms))), element by element.
Tensor logSum(const Tensors& terms) {
  Tensor peak = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) peak = maximum(peak, terms[i]);
  peak = where(peak > -kInfinity, peak, 0);
  Tensor total = constant(0, peak.dtype());
  for (const Tensor& term : terms) total = total + exp(term - peak);
  return log(total) + peak;
}

/// A column of lengths, from a tensor or a list.
Tensor lengthsIn(Call& call, const char* name) {
  const auto* given = call.value(name).as<Tensor>();
  const Tensor lengths = given != nullptr ? cast(*given, DType::Int64) : toTensor(call.sizes(name));
  return unsqueeze(flatten(lengths), {1});
}

/// The states of each alignment, as [N, 2 * longest + 1]: a blank before and after each label.
Tensor alignmentStates(Tensor targets, Tensor lengths, Size blank) {
  const Size batch = lengths.size(0);
  const Tensor rows = arange(batch);
  const Tensor starts =
      targets.rank() == 2
          ? unsqueeze(rows * targets.size(1), {1})
          : (opset() >= 11 ? cumulativeSum(lengths, 0) - lengths
                           : matmul(cast(rows < unsqueeze(rows, {1}), DType::Int64), lengths));
  const Size longest = max(toSize(amax(cast(lengths, DType::Int32), {0, 1})), 0);
  const Tensor state = arange((longest * 2) + 1);
  const Tensor label = state / 2;
  const Tensor isLabel = (label * 2 < state) & (label < lengths);
  const Tensor labels = concat({flatten(targets), toTensor(Shape{blank})}, 0);
  return take(labels, 0, where(isLabel, starts + label, targets.numel()));
}

/// The forward algorithm: one trip for each frame, over all alignments at once.
Tensor connectionistLoss(Call& call) {
  const Tensor input = call.tensor("log_probs");
  const Tensor logs = input.rank() == 2 ? unsqueeze(input, {1}) : input;
  const DType dtype = logs.dtype();
  const Size batch = logs.size(1);
  const Tensor frames = reshape(lengthsIn(call, "input_lengths"), {batch, 1});
  const Tensor lengths = reshape(lengthsIn(call, "target_lengths"), {batch, 1});
  const Tensor states =
      alignmentStates(cast(call.tensor("targets"), DType::Int64), lengths, call.size("blank"));
  const Size count = states.size(1);
  const auto shifted = [&](Tensor x, int by, const Operand& filler) {
    return narrow(padAxis(x, 1, by, 0, filler), 1, 0, count);
  };
  // A blank may be skipped only between two different labels.
  const Tensor maySkip = notEqual(states, shifted(states, 2, 0));
  const Tensor start =
      expand(where(arange(count) < 1, constant(0, dtype), -kInfinity), states.shape());
  const Tensor paths = repeat(logs.size(0), {start}, [&](Size frame, const Tensors& state) {
    const Tensor before = state[0];
    const Tensor skipping = where(maySkip, shifted(before, 2, -kInfinity), -kInfinity);
    const Tensor after = logSum({before, shifted(before, 1, -kInfinity), skipping}) +
                         gatherElements(select(logs, 0, frame), 1, states);
    return LoopStep{{where(frames > frame, after, before)}};
  })[0];

  const Tensor losses = -logSum({gatherElements(paths, 1, lengths * 2),
                                 gatherElements(shifted(paths, 1, -kInfinity), 1, lengths * 2)});
  Tensor kept = call.flag("zero_infinity") ? where(equal(losses, kInfinity), 0, losses) : losses;
  if (lossReduction(call) == LossReduction::Mean) kept = kept / maximum(cast(lengths, dtype), 1);
  return reduceLoss(call, squeeze(kept, input.rank() == 2 ? Ints{0, 1} : Ints{1}));
}

}  // namespace

void addClassLosses(Registry& rules) {
  for (const char* name : {"aten::nll_loss", "aten::nll_loss2d", "aten::nll_loss_nd"}) {
    rules.add(name, [](Call& call) { return negativeLogLikelihood(call, batchedScores(call)); });
  }
  rules.add("aten::cross_entropy_loss", crossEntropy);
  rules.add("aten::multi_margin_loss", multiMargin);
  rules.add("aten::multilabel_margin_loss", multiLabelMargin);
  rules.add("aten::ctc_loss", connectionistLoss);
}

}  // namespace jit2onnx
