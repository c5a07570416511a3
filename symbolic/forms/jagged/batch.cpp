// Operators that pick or join whole sequences, when they are given the batch axis.

#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/probe.h"
#include "symbolic/rule.h"

namespace jit2onnx::jagged {
namespace {

constexpr auto kOrigin = "a batch made of sequences of another";

void requirePlainBatch(const JaggedForm& form) {
  require(form.hasPlainBatch(), "axis ", form.batchAxis.value_or(0),
          " of a jagged tensor is not its batch alone");
}

Tensor withSequences(JaggedForm form, Size length, Tensor packed) {
  form.count = sequenceCount(length);
  form.single[form.jaggedAxis()] = length;
  return fromPacked(form, packed);
}

/// `index` is 0-d for one sequence, which is dense, and 1-d for a batch.
Tensor sequencesAt(Tensor x, Tensor index) {
  const JaggedForm& form = formOf(x);
  requirePlainBatch(form);
  if (index.rank() == 0) return squeeze(sequenceOf(x, toSize(index)), {*form.batchAxis});
  const Size length = jaggedLengthFrom(take(lengthsOf(form.length()), 0, index), kOrigin);
  const Tensor starts = take(take(offsetsOf(form.length()), 0, index), 0, sequenceIndices(length));
  return withSequences(form, length,
                       take(packedOf(x), form.jaggedAxis(), starts + positionsInSequences(length)));
}

Value picked(Tensor x, const Value& indices) {
  if (indices.as<Tensor>() != nullptr) return sequencesAt(x, indices.tensor());
  Values items;
  for (const Value& index : indices.elements()) items.push_back(picked(x, index));
  return {indices.group(), std::move(items)};
}

bool namesBatch(Call& call, Tensor x) {
  return isJagged(x) && formOf(x).batchAxis == call.axis("dim", x.rank());
}

}  // namespace

Value picking(const Rule& rule, Call& call) {
  const Tensor x = call.value(0).tensor();
  if (!namesBatch(call, x)) return alongAxes(rule, call);
  const JaggedForm& form = formOf(x);
  const Size count = x.size(*form.batchAxis);
  if (baseName(call).starts_with("unbind") && !count.known()) {
    requirePlainBatch(form);
    return generate(count, x.dtype(), [&](Size i) { return sequencesAt(x, toTensor(i)); });
  }
  if (isJagged(count)) {
    // The batch is merged with the jagged axis, of which a script still takes `[:]`.
    const Probe probe(rule, call, true);
    const bool whole =
        probe.result().as<Tensor>() != nullptr && probe.originalOf(probe.result().tensor());
    if (!whole) requirePlainBatch(form);
    return x;
  }
  // The rule picks from the sequences' indices.
  const Tensor all = arange(count);
  Call onIndices = call;
  onIndices.replace(0, all);
  onIndices.replace(call.positionOf("dim").value(), 0);
  const Value indices = applyRule(rule, onIndices);
  takeOverEffects(call, onIndices);
  require(indices.as<Sequence>() == nullptr, "axis ", *form.batchAxis,
          " is the batch axis of a jagged tensor, and the number of pieces must be known at export "
          "time; fix the batch size");
  return indices.as<Tensor>() != nullptr && indices.tensor().is(all) ? x : picked(x, indices);
}

Value concatenating(const Rule& rule, Call& call) {
  const Tensors parts = call.tensors("tensors");
  if (!namesBatch(call, parts.at(0))) return joining(rule, call);
  const JaggedForm& form = formOf(parts[0]);
  const DType dtype = commonType({parts});
  Tensors packed;
  Tensors lengths;
  for (const Tensor& part : parts) {
    require(namesBatch(call, part) && formOf(part).jaggedAxis() == form.jaggedAxis(), "axis ",
            *form.batchAxis, " is the batch axis of a jagged tensor, so all must be jagged alike");
    requirePlainBatch(formOf(part));
    packed.push_back(cast(packedOf(part), dtype));
    lengths.push_back(lengthsOf(formOf(part).length()));
  }
  return withSequences(form, jaggedLengthFrom(concat(lengths, 0), kOrigin),
                       concat(packed, form.jaggedAxis()));
}

}  // namespace jit2onnx::jagged
