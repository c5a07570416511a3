// Reductions and softmax. The common ones cross the jagged axis with no Loop, as a batch may hold
// thousands of short sequences.

#include <cfloat>

#include "symbolic/algorithms/pointwise.h"
#include "symbolic/algorithms/reduction_arguments.h"
#include "symbolic/emit/scattering.h"
#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/padded.h"
#include "symbolic/forms/jagged/probe.h"

namespace jit2onnx::jagged {
namespace {

Tensor neutralOf(Combine how, DType dtype) {
  if (how == Combine::Max) return lowestValue(dtype);
  if (how == Combine::Min) return highestValue(dtype);
  return constant(how == Combine::Add ? 0 : 1, dtype);
}

/// The shape of the result is that of `x`, with 1 on the jagged axis.
Tensor combinedInSequences(Tensor x, Combine how) {
  const JaggedForm& form = formOf(x);
  const int64_t axis = form.jaggedAxis();
  const Tensor neutral = neutralOf(how, x.dtype());
  const bool compares = how == Combine::Max || how == Combine::Min;
  if (opset() < (compares ? 18 : 16)) {
    // There is no scatter that combines.
    const Tensor padded = toPadded(x, max(longestOf(form.length()), 1), neutral);
    if (compares) return (how == Combine::Max ? amax : amin)(padded, {axis}, true);
    return reduce(how == Combine::Add ? "ReduceSum" : "ReduceProd", padded, {axis}, true);
  }
  const Tensor packed = packedOf(x);
  Shape shape = packed.shape();
  shape[axis] = form.count;
  const Tensor index = indexOfSlices(sequenceIndices(form.length()), axis, packed);
  return transpose(scatterCombining(expand(neutral, shape), axis, index, packed, how), axis,
                   *form.batchAxis);
}

Tensor lengthsBeside(const JaggedForm& form) {
  return alongAxis(lengthsOf(form.length()), *form.batchAxis, std::ssize(form.single));
}

/// Gives each element of a sequence that sequence's entry of such a result.
Tensor spreadOverSequences(Tensor combined, const JaggedForm& form) {
  return transpose(take(combined, *form.batchAxis, sequenceIndices(form.length())), *form.batchAxis,
                   form.jaggedAxis());
}

/// The extreme of an empty sequence is the dtype's last finite value, as for PyTorch's jagged
/// layout.
Tensor withEmptyExtremes(Tensor dense, const JaggedForm& form, Combine how) {
  if (!isFloating(dense.dtype())) return dense;
  static const std::map<DType, double> kLargest = {{DType::Float16, 0x1.ffcp15},
                                                   {DType::BFloat16, 0x1.fep127},
                                                   {DType::Float32, FLT_MAX},
                                                   {DType::Float64, DBL_MAX}};
  const double largest = kLargest.at(dense.dtype());
  return where(equal(lengthsBeside(form), 0), how == Combine::Max ? -largest : largest, dense);
}

/// A dense tensor that the operator reduces to the same result, or nothing.
Tensor denseEquivalent(Call& call, Tensor x) {
  const std::string_view name = baseName(call);
  const JaggedForm& form = formOf(x);
  const Combine extreme = name.ends_with("max") ? Combine::Max : Combine::Min;
  if (name == "amax" || name == "amin") {
    return withEmptyExtremes(combinedInSequences(x, extreme), form, extreme);
  }
  if (name == "max" || name == "min" || name == "argmax" || name == "argmin") {
    const Size size = max(longestOf(form.length()), 1);
    return withEmptyExtremes(toPadded(x, size, neutralOf(extreme, x.dtype())), form, extreme);
  }
  if (name != "sum" && name != "mean" && name != "prod") return {};
  Call onPacked = call;
  onPacked.replace(0, packedOf(x));
  const Tensor terms = accumulated(onPacked);
  const Tensor total = combinedInSequences(fromPacked(form, inMathType(terms)),
                                           name == "prod" ? Combine::Multiply : Combine::Add);
  return cast(name == "mean" ? total / cast(lengthsBeside(form), total.dtype()) : total,
              terms.dtype());
}

}  // namespace

Value reducing(const Rule& rule, Call& call) {
  if (call.has("other")) return elementwise(rule, call);
  const Tensor x = call.value(0).tensor();
  if (!isJagged(x) || !formOf(x).batchAxis || !formOf(x).canPack()) return alongAxes(rule, call);
  const JaggedForm& form = formOf(x);
  const Ints axes = reducedAxes(call, x);
  const auto reduces = [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; };
  if (!reduces(form.jaggedAxis())) return alongAxes(rule, call);
  Tensor dense;
  if (reduces(*form.batchAxis)) {
    // Positions in the packed content are not those that the model would see.
    const std::string_view name = baseName(call);
    const bool givesPositions =
        name.starts_with("arg") || ((name == "max" || name == "min") && call.has("dim"));
    // Unlike other reductions, these take an empty list of axes to mean none.
    const bool reducesNone =
        (name == "any" || name == "all") && call.has("dim") && call.integers("dim").empty();
    if (!givesPositions && !reducesNone) dense = packedOf(x);
  } else if (form.hasPlainBatch()) {
    dense = denseEquivalent(call, x);
  }
  if (!dense) return alongAxes(rule, call);
  call.replace(0, dense);
  require(
      std::ranges::none_of(call.arguments(), [](const Value& value) { return isJagged(value); }),
      "only the tensor that it reduces may be jagged");
  return applyRule(rule, call);
}

Value normalizing(const Rule& rule, Call& call) {
  const Tensor x = call.tensor("self");
  const JaggedForm& form = formOf(x);
  if (!form.canPack() || !form.hasPlainBatch() || call.axis("dim", x.rank()) != form.jaggedAxis()) {
    return alongAxes(rule, call);
  }
  const DType dtype = Probe(rule, call, false).result().tensor().dtype();
  const auto combined = [&](Tensor packed, Combine how) {
    return spreadOverSequences(combinedInSequences(fromPacked(form, packed), how), form);
  };
  const Tensor wide = inMathType(cast(packedOf(x), dtype));
  const Tensor shifted = wide - combined(wide, Combine::Max);
  const Tensor total = combined(exp(shifted), Combine::Add);
  const bool isLogarithm = baseName(call).ends_with("log_softmax");
  return fromPacked(form, cast(isLogarithm ? shifted - log(total) : exp(shifted) / total, dtype));
}

}  // namespace jit2onnx::jagged
