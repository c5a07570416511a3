// Operators whose arguments spell out a whole shape, with the batch size and the lengths in it.

#include "symbolic/forms/jagged/dispatch.h"
#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/lifting.h"
#include "symbolic/forms/jagged/probe.h"
#include "symbolic/forms/quantized/adapters.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Size sizeBefore(const Shape& shape, int64_t axis) { return product(std::span(shape).first(axis)); }

std::optional<Size> exactly(Size dividend, Size divisor) {
  if (divisor == 0 || floorDiv(dividend, divisor) * divisor != dividend) return std::nullopt;
  return floorDiv(dividend, divisor);
}

/// The form of a tensor once it has that shape. The batch must keep its place among the elements.
JaggedForm reshapedForm(JaggedForm form, const Shape& shape) {
  if (!form.batchAxis) return {form.count, shape};
  // The shape may spell the batch size as another input's. PyTorch raises unless the two are equal.
  const std::optional<Size> count = exactly(product(shape), product(form.single));
  if (count && !isJagged(*count) && !provablyDiffer(*count, form.count)) form.count = *count;
  const Size before = sizeBefore(form.single, *form.batchAxis) * form.outer;
  std::optional<JaggedForm> found;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const std::optional<Size> own = exactly(shape[axis], form.count);
    const std::optional<Size> outer = exactly(before, sizeBefore(shape, axis));
    if (!own || !outer || !exactly(*own, *outer)) continue;
    // A batch of one fits in several places, of which the last before other elements is best.
    if (found && (found->hasPlainBatch() || outer != 1)) break;
    found = {form.count, shape, axis, *outer};
    found->single[axis] = *own;
  }
  require(found.has_value(),
          "the new shape has no place for the batch axis of a jagged tensor (axis ",
          *form.batchAxis, ")");
  return *found;
}

Tensor reshapeTo(Tensor x, const JaggedForm& target) {
  const JaggedForm& form = formOf(x);
  if (form == target) return x;
  const auto leading = [](const JaggedForm& f) { return sizeBefore(f.single, f.jaggedAxis()); };
  if (form.canPack() && target.canPack() && leading(form) == leading(target)) {
    return fromPacked(target, reshape(packedOf(x), target.packedShape()));
  }
  return fromSequences(target, x.dtype(),
                       [=](Size i) { return reshape(sequenceOf(x, i), target.shapeAt(i)); });
}

/// The form of a new tensor. It is alike for all sequences, so any axis of their count will do.
JaggedForm freshForm(const Shape& shape) {
  const auto jagged = std::ranges::find_if(shape, [](Size size) { return isJagged(size); });
  JaggedForm form = {sequenceCount(*jagged), shape};
  const auto batch = std::ranges::find(shape, form.count);
  if (batch == shape.begin() || (batch != shape.end() && !form.count.known())) {
    form.batchAxis = batch - shape.begin();
    form.single[*form.batchAxis] = 1;
  }
  return form;
}

Tensor zerosIn(const JaggedForm& form) {
  if (form.canPack()) return fromPacked(form, full(form.packedShape(), 0, DType::Bool));
  return fromSequences(form, DType::Bool,
                       [=](Size i) { return full(form.shapeAt(i), 0, DType::Bool); });
}

Tensor expandTo(Tensor x, const Shape& shape) {
  static const Signature kSignature = {"aten::expand_as", "", {"self", "other"}};
  static const Rule kRule = Rule{[](Call& call) {
                              return expand(call.tensor("self"), call.tensor("other").shape());
                            }}.takes({quantized::onIntegers()});
  if (x.shape() == shape) return x;
  require(isJagged(Value(shape)), "it gives a jagged axis a fixed size");
  JaggedForm form = freshForm(shape);
  if (isJagged(x) && formOf(x).batchAxis) {
    const JaggedForm& own = formOf(x);
    const int64_t axis = *own.batchAxis + std::ssize(shape) - x.rank();
    require(
        shape[axis] == x.size(*own.batchAxis) || (own.hasPlainBatch() && !isJagged(shape[axis]) &&
                                                  !provablyDiffer(shape[axis], own.count)),
        "axis ", *own.batchAxis, " is the batch axis of a jagged tensor, and cannot be expanded");
    form = {own.count, shape, axis, own.outer};
    form.single[axis] = own.single[*own.batchAxis];
  }
  Call call(kSignature, {x, zerosIn(form)});
  return jagged::elementwise(kRule, call).tensor();
}

}  // namespace

Tensor reshapeToFormOf(Tensor x, Tensor like) {
  return isJagged(x) || isJagged(like) ? reshapeTo(x, formOf(like)) : reshapeLike(x, like);
}

namespace jagged {

Value reshaping(const Rule& rule, Call& call) {
  const Tensor x = call.value(0).tensor();
  require(isJagged(x), "it cannot give a dense tensor a jagged axis");
  const Probe probe(rule, call, false);
  if (const Tensor same = probe.originalOf(probe.result().tensor())) return same;
  const Shape shape = probe.restoredShape(probe.result().tensor());
  const auto sources = [](const Shape& sizes) {
    std::set<const Polynomial*> all;
    for (const Size& size : sizes) {
      for (const Size& source : sourcesOf(size)) all.insert(source.symbolic());
    }
    return all;
  };
  if (sources(shape) != sources(x.shape())) {
    const Ints axes = formOf(x).jaggedAxes();
    require(!axes.empty(), "it cannot give a dense tensor a jagged axis");
    refuse("axis ", axes[0], " is jagged (", originOf(formOf(x).single[axes[0]]),
           "), and the new shape does not have its length");
  }
  return reshapeTo(x, reshapedForm(formOf(x), shape));
}

Value expanding(const Rule& rule, Call& call) {
  const Probe probe(rule, call, false);
  return expandTo(call.value(0).tensor(), probe.restoredShape(probe.result().tensor()));
}

Value repeating(const Rule& rule, Call& call) {
  const Shape counts = call.sizes(call.has("repeats") ? "repeats" : "dims");
  const Tensor x = call.value(0).tensor();
  AxisRoles roles;
  roles.add(call, 0);
  bool onlyExpands = true;
  for (int64_t axis = -std::min(x.rank(), std::ssize(counts)); axis < 0; ++axis) {
    if (counts.end()[axis] == 1) continue;
    roles.mixed.insert(axis);
    onlyExpands &= x.size(axis) == 1 && !(isJagged(x) && formOf(x).batchAxis == x.rank() + axis);
  }
  return onlyExpands ? expanding(rule, call) : lift(rule, call, roles);
}

Value filling(const Rule& rule, Call& call) {
  if (const std::optional<size_t> self = call.positionOf("self")) {
    call.replace(*self, constant(0, call.tensor("self").dtype()));
  }
  if (!involvesJagged(call)) return applyRule(rule, call);
  if (!isJagged(call.value("size"))) return lift(rule, call, {});
  const JaggedForm form = freshForm(call.sizes("size"));
  const size_t position = call.positionOf("size").value();
  Call single = call;
  single.replace(position, form.single);
  const Probe probe(rule, single, false);
  takeOverEffects(call, single);
  Call packed = single;
  packed.replace(position, form.canPack() ? form.packedShape() : form.single);
  if (!involvesJagged(packed)) return fromPacked(form, applyRule(rule, packed).tensor());
  return fromSequences(form, probe.result().tensor().dtype(),
                       [=](Size i) { return applyToSequence(rule, single, i).tensor(); });
}

}  // namespace jagged
}  // namespace jit2onnx
