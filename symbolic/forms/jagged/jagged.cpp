#include "symbolic/forms/jagged/jagged.h"

#include "symbolic/ir/draft.h"
#include "symbolic/rule.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

Tensor standingFor(Jagged content, DType dtype) {
  require(!isComplex(dtype), "a jagged tensor cannot be complex");
  // Passes that follow the data flow must see that it depends on the input.
  Node node = {"JaggedTensor", {content.packed}};
  for (const Size& size : content.form.single) {
    for (const Size& source : sourcesOf(size)) node.inputs.push_back(offsetsOf(source));
  }
  const Tensor x =
      draft().addPlaceholder(std::move(node), TensorType::of(dtype, content.form.shape()));
  x.info().jagged = std::make_shared<const Jagged>(std::move(content));
  return x;
}

/// Concatenates `count` tensors, of which there may be none, to one of that shape.
Tensor concatEach(Size count, int64_t axis, const Shape& shape, DType dtype,
                  const EachSequence& piece) {
  Shape nothing = shape;
  nothing[axis] = 0;
  const Tensor empty = full(nothing, 0, dtype);
  if (count == 0) return empty;
  if (opset() >= 14 && dtype != DType::BFloat16) {
    const Sequence pieces = appended(generate(count, dtype, piece), empty);
    return assumeShape(concatSequence(pieces, axis, false), shape);
  }
  // With no ONNX sequence to gather them in, each trip copies what came before.
  needOpset(11, "work on one jagged sequence at a time");
  const auto step = [&](Size trip, const Tensors& state) {
    return LoopStep{{concat({state[0], piece(trip)}, axis)}};
  };
  return assumeShape(repeat(count, {empty}, step, true)[0], shape);
}

Tensor denseFrom(const JaggedForm& form, DType dtype, const EachSequence& sequence) {
  const int64_t axis = form.batchAxis.value();
  const Tensor joined = concatEach(form.count, axis, form.shape(), dtype, sequence);
  if (form.outer == 1) return joined;
  const Shape factors = {form.count, form.outer, floorDiv(form.single[axis], form.outer)};
  return reshape(transpose(unflatten(joined, axis, factors), axis, axis + 1), form.shape());
}

}  // namespace

Shape JaggedForm::shape() const {
  Shape whole = single;
  if (batchAxis) whole[*batchAxis] = whole[*batchAxis] * count;
  return whole;
}

Ints JaggedForm::jaggedAxes() const {
  Ints axes = axisRange(0, std::ssize(single));
  std::erase_if(axes, [&](int64_t axis) { return !isJagged(single[axis]); });
  return axes;
}

int64_t JaggedForm::jaggedAxis() const {
  const Ints axes = jaggedAxes();
  require(!axes.empty(),
          "it needs a tensor that is computed from the length of a jagged axis, and so differs by "
          "sequence, to have a jagged axis or a batch axis");
  if (axes.size() > 1) {
    refuse("axes ", axes[0], " and ", axes[1],
           " of a tensor are both jagged, and it can have only one jagged axis here");
  }
  return axes[0];
}

Shape JaggedForm::packedShape() const {
  Shape packed = single;
  packed[jaggedAxis()] = totalOf(length());
  return packed;
}

Shape JaggedForm::shapeAt(Size sequence) const {
  Shape sizes = single;
  for (Size& size : sizes) size = sizeAt(size, sequence);
  return sizes;
}

const JaggedForm& formOf(Tensor x) {
  require(isJagged(x), "it needs a jagged tensor, and this one is dense");
  return x.info().jagged->form;
}

std::optional<JaggedForm> formIfJagged(Tensor x) {
  return isJagged(x) ? std::optional(formOf(x)) : std::nullopt;
}

Tensor packedOf(Tensor x) {
  if (!isJagged(x)) return x;
  formOf(x).jaggedAxis();
  return x.info().jagged->packed;
}

Tensor sequenceOf(Tensor x, Size sequence) {
  if (!isJagged(x)) return x;
  std::string key = "sequence";
  appendKey(key, x.info().id);
  appendKey(key, sequence);
  return draft().shared(std::move(key), [&] {
    return Tensors{assumeShape(x.info().jagged->sequence(sequence), formOf(x).shapeAt(sequence))};
  })[0];
}

Tensor fromPacked(const JaggedForm& form, Tensor packed) {
  packed = assumeShape(packed, form.packedShape());
  const auto sequence = [packed, axis = form.jaggedAxis(), length = form.length(),
                         offsets = offsetsOf(form.length())](Size i) {
    return narrow(packed, axis, max(toSize(select(offsets, 0, i)), 0), sizeAt(length, i));
  };
  return standingFor({form, packed, sequence}, packed.dtype());
}

Tensor packedLike(Tensor packed, Tensor like) {
  return isJagged(like) ? fromPacked(formOf(like), packed) : packed;
}

Tensor fromSequences(const JaggedForm& form, DType dtype, const EachSequence& sequence) {
  const EachSequence shaped = [form, sequence](Size i) {
    // Where PyTorch raises, as on a sequence that is too short, a piece may be too small. This
    // makes the model fail too, rather than shift the sequences that follow.
    const Shape shape = form.shapeAt(i);
    const Tensor piece = sequence(i);
    const Tensor sizes = toTensor(shape);
    return shapedOp("Reshape",
                    {piece, hasFault(Fault::ReshapeSizeInferred) ? op("Abs", {sizes}) : sizes}, {},
                    shape);
  };
  if (form.batchAxis && form.jaggedAxes().empty()) return denseFrom(form, dtype, shaped);
  if (!form.canPack()) return standingFor({form, {}, sequence}, dtype);
  // An empty result needs no work, and operators such as Conv would fail on it.
  const Tensor filled = filledSequences(form.length());
  const auto piece = [&](Size trip) {
    return shaped(freeValue(select(filled, 0, trip), {0, kLongestAxis}));
  };
  return fromPacked(
      form, concatEach(filled.size(0), form.jaggedAxis(), form.packedShape(), dtype, piece));
}

Tensor batchedAlong(Tensor x, int64_t axis, Size count, Size outer) {
  const Size size = x.size(axis);
  const bool isMerged = floorDiv(size, count) * count == size;
  const Size own = isMerged ? floorDiv(size, count) : 1;
  require(isMerged || size == 1 || !provablyDiffer(size, count), "axis ", axis,
          " of a dense tensor has size ", size, ", and the batch beside it has ", count,
          " sequences");
  JaggedForm form = {count, isJagged(x) ? formOf(x).single : x.shape(), axis, outer};
  form.single[axis] = own;
  const auto sequence = [=](Size i) {
    const Tensor whole = sequenceOf(x, i);
    if (own == 1) return narrow(whole, axis, isMerged ? i : min(i, size - 1), 1);
    const Tensor parts = unflatten(whole, axis, {outer, count, floorDiv(own, outer)});
    return flatten(select(parts, axis + 1, i), axis, axis + 1);
  };
  return standingFor({form, {}, sequence}, x.dtype());
}

Tensor fromValues(Tensor values, int64_t axis, Size length) {
  const Tensor packed = unsqueeze(values, {0});
  JaggedForm form = {sequenceCount(length), packed.shape(), 0};
  form.single.at(axis) = length;
  return fromPacked(form, packed);
}

Tensor valuesOf(Tensor x) {
  const JaggedForm& form = formOf(x);
  const Tensor packed = packedOf(x);
  require(form.hasPlainBatch(), "a tensor whose axis ", form.jaggedAxis(),
          " is jagged needs a batch axis of its own here; expand or reshape it to have one");
  return squeeze(packed, {*form.batchAxis});
}

}  // namespace jit2onnx
