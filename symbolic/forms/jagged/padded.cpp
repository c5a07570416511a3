#include "symbolic/forms/jagged/padded.h"

#include "symbolic/rule.h"

namespace jit2onnx {

Size longestOf(Size length) {
  return max(toSize(amax(padAxis(lengthsOf(length), 0, 0, 1), {0})), 0);
}

Tensor toPadded(Tensor x, Size size, const Operand& padding) {
  const JaggedForm& form = formOf(x);
  const Size length = form.length();
  const int64_t batch = form.batchAxis.value_or(0);
  const int64_t axis = form.jaggedAxis() - (form.jaggedAxis() > batch ? 1 : 0);
  // The padding is one more element, after the last sequence.
  const Tensor values = padAxis(valuesOf(x), axis, 0, 1, padding);
  const Tensor starts = unsqueeze(narrow(offsetsOf(length), 0, 0, form.count), {1});
  const Tensor inside = arange(size) < unsqueeze(lengthsOf(length), {1});
  const Tensor rows = where(inside, starts + arange(size), totalOf(length));
  return moveAxis(take(values, axis, rows), axis, batch);
}

Tensor fromPadded(Tensor padded, int64_t axis, Size length) {
  require(axis > 0 && axis < padded.rank(), "axis ", axis, " cannot be the jagged one");
  const Tensor rows = (sequenceIndices(length) * padded.size(axis)) + positionsInSequences(length);
  const Tensor merged = flatten(moveAxis(padded, 0, axis - 1), axis - 1, axis);
  return fromValues(take(merged, axis - 1, rows), axis, length);
}

}  // namespace jit2onnx
