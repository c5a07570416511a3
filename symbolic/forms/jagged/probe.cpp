#include "symbolic/forms/jagged/probe.h"

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Value replaced(const Value& value, const std::function<Tensor(Tensor)>& tensor,
               const std::function<Size(Size)>& size) {
  return mapLeaves(value, [&](const Value& leaf) -> Value {
    if (!isJagged(leaf)) return leaf;
    return leaf.as<Tensor>() != nullptr ? Value(tensor(leaf.tensor())) : size(leaf.scalar().size());
  });
}

Size newSymbol() { return freeAxis(draft().addInput({DType::Bool, TensorType::Dims(1)}), 0); }

}  // namespace

Call withDenseArguments(const Call& call, const std::function<Tensor(Tensor)>& tensor,
                        const std::function<Size(Size)>& size) {
  Call dense = call;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    dense.replace(i, replaced(call.arguments()[i], tensor, size));
  }
  return dense;
}

Value applyToSequence(const Rule& rule, const Call& call, Size sequence) {
  Call dense = withDenseArguments(
      call, [&](Tensor x) { return sequenceOf(x, sequence); },
      [&](Size size) { return sizeAt(size, sequence); });
  return applyRule(rule, dense);
}

void takeOverEffects(Call& call, const Call& copy) {
  require(copy.writes().empty(), "it cannot update its other arguments from a jagged tensor");
  call.followCopy(copy);
  for (const std::string& warning : copy.warnings()) call.warn(warning);
}

Probe::Probe(const Rule& rule, Call& call, bool marksBatch) : block_(draft().newBlock()) {
  const Draft::Within within(block_);
  if (marksBatch) batch_ = newSymbol();
  const auto standIn = [&](Tensor x) {
    // Traces do their size arithmetic on 0-d tensors.
    if (const std::optional<Size> held = heldSize(x)) return toTensor(symbolFor(*held));
    JaggedForm form = formOf(x);
    if (marksBatch) form.count = batch_;
    for (Size& size : form.single) size = symbolFor(size);
    const Tensor input = draft().addInput(TensorType::of(x.dtype(), form.shape()));
    originals_[input.info().id] = x;
    return input;
  };
  Call dense = withDenseArguments(call, standIn, [&](Size size) { return symbolFor(size); });
  result_ = applyRule(rule, dense);
  takeOverEffects(call, dense);
}

Size Probe::symbolFor(Size size) {
  const Shape sources = sourcesOf(size);
  return substituted(size, [&](Size atom) -> std::optional<Size> {
    if (std::ranges::count(sources, atom) == 0) return std::nullopt;
    const auto found = std::ranges::find(symbols_, atom, &std::pair<Size, Size>::second);
    return found != symbols_.end() ? found->first : symbols_.emplace_back(newSymbol(), atom).first;
  });
}

Tensor Probe::originalOf(Tensor standIn) const {
  const auto found = originals_.find(standIn.info().id);
  return found == originals_.end() ? Tensor() : found->second;
}

std::optional<Size> Probe::restored(Size size) const {
  const Size original = substituted(size, [&](Size atom) -> std::optional<Size> {
    if (atom == batch_) return 1;
    const auto found = std::ranges::find(symbols_, atom, &std::pair<Size, Size>::first);
    return found == symbols_.end() ? std::nullopt : std::optional(found->second);
  });
  return depthOf(original) < block_.depth ? std::optional(original) : std::nullopt;
}

std::optional<int64_t> Probe::batchAxisOf(Tensor standIn) const {
  for (int64_t axis = 0; axis < standIn.rank(); ++axis) {
    const Size size = standIn.size(axis);
    if (size != 0 && floorDiv(size, batch_) * batch_ == size) return axis;
  }
  return std::nullopt;
}

Shape Probe::restoredShape(Tensor standIn) const {
  require(standIn.hasRank(), "the rank of its result would differ from one sequence to the next");
  Shape shape;
  for (const Size& size : standIn.shape()) {
    const std::optional<Size> original = restored(size);
    require(original.has_value(), "axis ", shape.size(),
            " of its result would depend on the data in each sequence of a jagged tensor");
    // A sequence that is too short for the operator, as an empty one may be, gives an empty result.
    shape.push_back(isJagged(*original) ? max(*original, 0) : *original);
  }
  return shape;
}

bool Probe::isRandom() const {
  return std::ranges::any_of(block_.nodes,
                             [](const Node* node) { return isRandomOperator(node->type); });
}

}  // namespace jit2onnx
