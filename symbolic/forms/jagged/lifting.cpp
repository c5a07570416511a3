#include "symbolic/forms/jagged/lifting.h"

#include <utility>

#include "symbolic/forms/jagged/probe.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using Operand = AxisRoles::Operand;
using Path = std::vector<size_t>;

void put(Call& call, const Operand& operand, Tensor x) {
  Value value = x;
  if (operand.item) {
    Values items = call.arguments()[operand.position].elements();
    items[*operand.item] = x;
    value = list(std::move(items));
  }
  call.replace(operand.position, std::move(value));
}

std::optional<int64_t> axisLabelled(const Operand& operand, int64_t label) {
  const auto found = std::ranges::find(operand.labels, label);
  if (found == operand.labels.end()) return std::nullopt;
  return found - operand.labels.begin();
}

Tensor itemAt(Value value, const Path& path) {
  for (const size_t index : path) value = value.elements().at(index);
  return value.tensor();
}

/// Whether `size` is `min(length, limit)`, as after `table[:n]`. Beside `length`, PyTorch raises
/// unless the two are equal or the limit is 1.
bool isLimited(Size size, Size length) {
  const Atom* atom = soleAtom(size);
  return atom != nullptr && atom->kind == Atom::Kind::Min &&
         std::ranges::count(atom->operands, length) == 1 &&
         std::ranges::count_if(atom->operands, [](Size part) { return isJagged(part); }) == 1;
}

/// `x`, whose size on that axis is the same as `length`, or limited from it.
Tensor withLength(Tensor x, int64_t axis, Size length) {
  JaggedForm form = formOf(x);
  const Size size = std::exchange(form.single[axis], length);
  const auto mayBeOne = [&](Size bound) { return bound != length && !provablyAtMost(2, bound); };
  const bool mayBroadcast =
      isLimited(size, length) && std::ranges::any_of(soleAtom(size)->operands, mayBeOne);
  if (!mayBroadcast && form.canPack()) return fromPacked(form, packedOf(x));
  return fromSequences(form, x.dtype(),
                       [=](Size i) { return expand(sequenceOf(x, i), form.shapeAt(i)); });
}

class Lifter {
 public:
  Lifter(const Rule& rule, Call& call, const AxisRoles& roles)
      : rule_(rule), original_(call), roles_(roles), call_(call) {}

  Value run() {
    requireOthersDense();
    findBatch();
    for (const Operand& operand : roles_.operands) matchLengths(operand);
    const Call unbatched = call_;
    for (const Operand& operand : roles_.operands) joinBatch(operand);
    const Probe probe(rule_, call_, true);
    takeOverEffects(original_, call_);
    packed_ = onPacked(unbatched);
    return wrap(probe, probe.result(), {});
  }

 private:
  Tensor tensorOf(const Operand& operand) const { return tensorIn(call_, operand); }

  void requireOthersDense() {
    Call others = call_;
    for (const Operand& operand : roles_.operands) others.replace(operand.position, {});
    const auto unlisted = [](Tensor x) {
      // A trace passes a length as a 0-d tensor.
      if (!heldSize(x)) requireDense(x);
      return x;
    };
    withDenseArguments(others, unlisted, std::identity());
  }

  void noteCount(Size count) {
    if (!count_) count_ = count;
    require(!provablyDiffer(count, *count_), "its jagged tensors have ", *count_, " and ", count,
            " sequences on their batch axes");
  }

  void findBatch() {
    for (const Operand& operand : roles_.operands) {
      if (!isJagged(tensorOf(operand))) continue;
      const JaggedForm& form = formOf(tensorOf(operand));
      if (!form.batchAxis) continue;
      noteCount(form.count);
      const int64_t label = operand.labels[*form.batchAxis];
      require(!roles_.mixed.contains(label), "axis ", *form.batchAxis,
              " is the batch axis of a jagged tensor, whose sequences cannot be combined along it");
      const Batch batch = {label, form.single[*form.batchAxis], form.outer};
      require(batch_.value_or(batch) == batch, "the batch axis of a jagged tensor (axis ",
              *form.batchAxis, ") does not line up with that of another");
      batch_ = batch;
    }
    const auto ofTensor = [&](Tensor x) { return noteCount(formOf(x).count), x; };
    const auto ofSize = [&](Size size) {
      if (isJagged(size)) noteCount(sequenceCount(size));
      hasJaggedNumber_ = true;
      return size;
    };
    withDenseArguments(call_, ofTensor, ofSize);
    if (!batch_) findDenseBatch();
  }

  /// As in `x.sum(1) / n`. A fixed batch size would not tell the batch from any other axis.
  void findDenseBatch() {
    for (const Operand& operand : roles_.operands) {
      const Shape& shape = tensorOf(operand).shape();
      if (count_->known() || std::ranges::count(shape, *count_) != 1) continue;
      const int64_t label = operand.labels[std::ranges::find(shape, *count_) - shape.begin()];
      if (!batch_ && !roles_.mixed.contains(label)) batch_ = {label, 1, 1};
    }
  }

  /// Checks the axes that are paired with the jagged ones of this operand.
  void matchLengths(const Operand& operand) {
    if (!isJagged(tensorOf(operand))) return;
    for (const int64_t axis : formOf(tensorOf(operand)).jaggedAxes()) {
      const int64_t label = operand.labels[axis];
      if (roles_.unequal.contains(label)) continue;
      for (const Operand& other : roles_.operands) {
        const std::optional<int64_t> paired = axisLabelled(other, label);
        if (!paired) continue;
        const Tensor y = tensorOf(other);
        const Size length = formOf(tensorOf(operand)).single[axis];
        const Size size = isJagged(y) ? formOf(y).single[*paired] : y.size(*paired);
        if (size == length || isLimited(length, size)) continue;
        if (size == 1 && roles_.pairing != AxisRoles::Pairing::Exact) continue;
        require(isJagged(size), "axis ", axis, " is jagged (", originOf(length),
                "), and is paired with axis ", *paired, " of a tensor that is dense there");
        require(isLimited(size, length) || isSameLength(size, length),
                "it mixes two jagged structures on axis ", axis, ": ", originOf(length), ", and ",
                originOf(size),
                sourcesOf(size) == sourcesOf(length)
                    ? ""
                    : "; inputs that have the same lengths can share an axis, as *seq");
        put(call_, other, withLength(y, *paired, length));
      }
    }
  }

  /// Gives each sequence its own part of a tensor that lines up with the batch.
  void joinBatch(const Operand& operand) {
    const std::optional<int64_t> axis =
        batch_ ? axisLabelled(operand, batch_->label) : std::nullopt;
    Tensor x = tensorOf(operand);
    if (!axis || (isJagged(x) && formOf(x).batchAxis)) return;
    if (x.size(*axis) == 1 && roles_.pairing != AxisRoles::Pairing::Exact) return;
    require(!isJagged(x.size(*axis)), "the batch axis of a jagged tensor is paired with axis ",
            *axis, " of another, which is jagged");
    x = batchedAlong(x, *axis, *count_, batch_->outer);
    require(formOf(x).single[*axis] == batch_->own, "axis ", *axis,
            " of a dense tensor does not line up with the batch axis of a jagged one");
    put(call_, operand, x);
  }

  /// The call on packed content, unless the operator would see where sequences end.
  std::optional<Call> onPacked(const Call& unbatched) {
    if (hasJaggedNumber_) return std::nullopt;
    Call packed = unbatched;
    std::optional<int64_t> label;
    for (const Operand& operand : roles_.operands) {
      const Tensor x = tensorOf(operand);
      if (!isJagged(tensorIn(unbatched, operand))) continue;
      if (!x.info().jagged->packed) return std::nullopt;
      const int64_t own = operand.labels[formOf(x).jaggedAxis()];
      if (roles_.mixed.contains(own) || label.value_or(own) != own) return std::nullopt;
      label = own;
      length_ = formOf(x).length();
      put(packed, operand, packedOf(x));
    }
    if (!label) return std::nullopt;
    for (const Operand& operand : roles_.operands) {
      const Tensor x = tensorIn(unbatched, operand);
      if (isJagged(x) || !isJagged(tensorOf(operand))) continue;
      if (roles_.pairing != AxisRoles::Pairing::Elementwise || batch_->own != 1)
        return std::nullopt;
      put(packed, operand, rowForEachToken(x, *label));
    }
    const auto isJaggedValue = [](const Value& value) { return isJagged(value); };
    if (std::ranges::any_of(packed.arguments(), isJaggedValue)) return std::nullopt;
    return packed;
  }

  /// Here the labels are axes, counted from the end.
  Tensor rowForEachToken(Tensor x, int64_t jaggedAxis) const {
    x = withRank(x, -jaggedAxis);
    Shape shape = x.shape();
    shape.end()[batch_->label] = *count_;
    const Tensor rows = take(expand(x, shape), batch_->label, sequenceIndices(length_));
    shape.end()[batch_->label] = 1;
    shape.end()[jaggedAxis] = totalOf(length_);
    return assumeShape(transpose(rows, batch_->label, jaggedAxis), shape);
  }

  Value wrap(const Probe& probe, const Value& result, const Path& path) {
    if (result.isNone()) return result;
    require(result.as<Tensor>() != nullptr || result.items() != nullptr,
            "the number of its results would differ from one sequence to the next");
    if (result.items() == nullptr) return wrapTensor(probe, result.tensor(), path);
    Values items;
    for (const Value& item : *result.items()) {
      Path inner = path;
      inner.push_back(items.size());
      items.push_back(wrap(probe, item, inner));
    }
    return {result.group(), std::move(items)};
  }

  Tensor wrapTensor(const Probe& probe, Tensor standIn, const Path& path) {
    const Tensor same = probe.originalOf(standIn);
    // Not one that `joinBatch` made, which is only fit to be an operand.
    if (same && same.info().jagged->packed) return same;
    const JaggedForm form = {*count_, probe.restoredShape(standIn), probe.batchAxisOf(standIn),
                             batch_ ? batch_->outer : 1};
    require(form.batchAxis.has_value() == batch_.has_value(),
            "its result has no place for the batch axis of a jagged tensor");
    if (packed_ && form.canPack() && form.length() == length_) {
      if (packedResult_.isNone()) packedResult_ = applyRule(rule_, *packed_);
      return fromPacked(form, itemAt(packedResult_, path));
    }
    // A recipe may run more than once.
    require(!probe.isRandom() || form.canPack(),
            "random numbers need a tensor with just one jagged axis");
    const Tensor x =
        fromSequences(form, standIn.dtype(), [rule = rule_, call = call_, path](Size i) {
          return itemAt(applyToSequence(rule, call, i), path);
        });
    if (const std::optional<Size> held = heldSize(standIn))
      x.info().integer = probe.restored(*held);
    return x;
  }

  struct Batch {
    int64_t label;
    Size own;  // One sequence's share of the axis.
    Size outer;
    friend bool operator==(const Batch&, const Batch&) = default;
  };

  const Rule& rule_;
  Call& original_;
  const AxisRoles& roles_;
  Call call_;
  std::optional<Size> count_;
  std::optional<Batch> batch_;
  bool hasJaggedNumber_ = false;
  std::optional<Call> packed_;
  Size length_;
  Value packedResult_;
};

}  // namespace

void AxisRoles::add(const Call& call, size_t position) {
  const Value& argument = call.arguments().at(position);
  const auto addTensor = [&](const Value& value, std::optional<size_t> item) {
    require(value.as<Sequence>() == nullptr || !value.as<Sequence>()->data.isSequence(),
            "beside a jagged tensor, a list must have a length that is known at export time");
    if (const auto* x = value.as<Tensor>()) {
      operands.push_back({position, item, axisRange(-x->rank(), 0)});
    }
  };
  addTensor(argument, std::nullopt);
  for (size_t i = 0; argument.items() != nullptr && i < argument.items()->size(); ++i) {
    addTensor((*argument.items())[i], i);
  }
}

Tensor tensorIn(const Call& call, const AxisRoles::Operand& operand) {
  const Value& argument = call.arguments()[operand.position];
  return (operand.item ? argument.items()->at(*operand.item) : argument).tensor();
}

Value lift(const Rule& rule, Call& call, const AxisRoles& roles) {
  return Lifter(rule, call, roles).run();
}

}  // namespace jit2onnx
