// Operators that cut one tensor into several views.

#include "symbolic/algorithms/unranked.h"
#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

// More pieces than this go into a sequence, rather than each getting nodes of its own.
constexpr int64_t kMostSpelledPieces = 4096;

bool canSpell(Size count) { return count.known() && count.value() <= kMostSpelledPieces; }

/// `count` pieces of that length, of which the last takes what is left.
Value splitEvenly(Tensor x, int64_t axis, Size length, Size count) {
  const Size last = x.size(axis) - (length * (count - 1));
  if (canSpell(count)) {
    Shape lengths(count.value() - 1, length);
    lengths.push_back(last);
    return split(x, axis, lengths);
  }
  return splitToSequence(
      x, axis, concat({full({count - 1}, length, DType::Int64), toTensor(Shape{last})}, 0));
}

Value splitBy(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.integer("dim");
  const Value& sizes = call.value(1);
  if (const auto* computed = sizes.as<Sequence>();
      computed != nullptr && !computed->data.size(0).known()) {
    return splitToSequence(x, axis, computed->data);
  }
  if (sizes.as<Scalar>() == nullptr) {
    const Shape lengths = call.sizes(call.has("split_sizes") ? "split_sizes" : "split_size");
    return x.hasRank() ? split(x, axis, lengths) : splitUnranked(x, axis, lengths);
  }
  const Size length = sizes.scalar().size();
  return splitEvenly(x, axis, length, max(ceilDiv(x.size(axis), max(length, 1)), 1));
}

Size positiveCount(Size count) {
  if (provablyAtMost(count, 0)) throw ModelRaises("the number of pieces must be positive");
  return max(count, 1);
}

Value chunk(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.integer("dim");
  const Size size = x.size(axis);
  const Size chunks = positiveCount(call.size("chunks"));
  const Size length = ceilDiv(size, chunks);
  if (length * chunks == size) return splitEvenly(x, axis, length, chunks);
  // There may be fewer chunks than were asked for. An empty axis gives them all.
  return splitEvenly(x, axis, length,
                     choose(isEqual(size, 0), chunks, ceilDiv(size, max(length, 1))).size());
}

Value piecesOf(Tensor x, Size count, const std::function<Tensor(Size)>& piece) {
  if (!canSpell(count)) return generate(count, x.dtype(), piece);
  Tensors pieces;
  for (int64_t i = 0; i < count.value(); ++i) pieces.push_back(piece(i));
  return pieces;
}

Value unbind(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.integer("dim");
  if (!canSpell(x.size(axis))) return splitToSequence(x, axis);
  return piecesOf(x, x.size(axis), [&](Size i) { return select(x, axis, i); });
}

/// The first sections are one longer than the rest.
Value splitIntoSections(Tensor x, int64_t axis, Size count) {
  const Size shortest = floorDiv(x.size(axis), count);
  const Size longer = floorMod(x.size(axis), count);
  return piecesOf(x, count, [&](Size i) {
    return narrow(x, axis, (i * shortest) + min(i, longer), shortest + min(max(longer - i, 0), 1));
  });
}

/// The cuts are slice bounds: they may be negative, out of range or out of order.
Value splitAtCuts(Tensor x, int64_t axis, Tensor cuts) {
  const Tensor bounds = concat({constant(Ints{0}), cuts, constant(Ints{kMaxInt})}, 0);
  const auto bound = [&](Size i) { return toSize(select(bounds, 0, i)); };
  return piecesOf(x, cuts.size(0) + 1,
                  [&](Size i) { return slice(x, axis, bound(i), bound(i + 1)); });
}

Value tensorSplit(Call& call, int64_t axis) {
  const Tensor x = call.tensor("self");
  const Value& how = call.value(1);
  if (const auto* computed = how.as<Sequence>()) return splitAtCuts(x, axis, computed->data);
  if (const auto* cuts = how.as<Tensor>(); cuts != nullptr && cuts->rank() > 0) {
    return splitAtCuts(x, axis, *cuts);
  }
  if (how.items() == nullptr) return splitIntoSections(x, axis, positiveCount(how.scalar().size()));
  Tensors pieces;
  Size start = 0;
  for (const Size& cut : call.sizes("indices")) {
    pieces.push_back(slice(x, axis, start, cut));
    start = cut;
  }
  pieces.push_back(slice(x, axis, start));
  return pieces;
}

}  // namespace

void addSplitting(Registry& rules) {
  const std::vector<FormAdapter> picking = {complex::linear(), quantized::onIntegers(),
                                            jagged::picking()};
  addViewAndCopy(rules, "aten::split", splitBy, picking).aliases(Aliasing::View);
  addViewAndCopy(rules, "aten::split_with_sizes", splitBy, picking).aliases(Aliasing::View);
  addViewAndCopy(rules, "aten::unbind", unbind, picking).aliases(Aliasing::View);
  const auto add = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).aliases(Aliasing::View);
  };
  add("aten::unsafe_split", splitBy).takes(picking);
  add("aten::unsafe_split_with_sizes", splitBy).takes(picking);
  add("aten::chunk", chunk).takes(picking);
  add("aten::unsafe_chunk", chunk).takes(picking);
  add("aten::tensor_split", [](Call& call) {
    return tensorSplit(call, call.integer("dim"));
  }).takes(picking);
  add("aten::vsplit", [](Call& call) { return tensorSplit(call, 0); });
  add("aten::hsplit",
      [](Call& call) { return tensorSplit(call, call.tensor("self").rank() == 1 ? 0 : 1); });
  add("aten::dsplit", [](Call& call) { return tensorSplit(call, 2); });
}

}  // namespace jit2onnx
