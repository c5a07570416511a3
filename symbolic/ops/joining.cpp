// Operators that join tensors, or cut one into several.

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

// More pieces than this go into a sequence, rather than each getting nodes of its own.
constexpr int64_t kMostSpelledPieces = 4096;

Tensor cat(Call& call) {
  const int64_t axis = call.integer("dim");
  if (const auto* sequence = call.value("tensors").as<Sequence>())
    return concatSequence(*sequence, axis, false);
  Tensors parts = call.tensors("tensors");
  if (parts.empty()) throw ModelRaises("cat needs at least one tensor");
  // PyTorch skips 1-d empty tensors, whatever the rank of the others.
  const Tensor first = parts[0];
  const bool mixed =
      std::ranges::any_of(parts, [](Tensor part) { return part.hasRank() && part.rank() > 1; });
  std::erase_if(parts, [&](Tensor part) {
    return part.hasRank() && part.rank() == 1 && (mixed || part.size(0) == 0);
  });
  return parts.empty() ? first : concat(parts, axis);
}

Tensor stackAll(Call& call) {
  if (const auto* sequence = call.value("tensors").as<Sequence>())
    return concatSequence(*sequence, call.integer("dim"), true);
  if (call.tensors("tensors").empty()) throw ModelRaises("stack needs at least one tensor");
  return stack(call.tensors("tensors"), call.integer("dim"));
}

/// `count` pieces of that length, of which the last takes what is left.
Value splitEvenly(Tensor x, int64_t axis, Size length, Size count) {
  const Size last = x.size(axis) - (length * (count - 1));
  if (count.known() && count.value() <= kMostSpelledPieces) {
    Shape lengths(count.value(), length);
    lengths.back() = last;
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
  if (sizes.as<Scalar>() == nullptr)
    return split(x, axis, call.sizes(call.has("split_sizes") ? "split_sizes" : "split_size"));
  const Size length = sizes.scalar().size();
  return splitEvenly(x, axis, length, max(ceilDiv(x.size(axis), max(length, 1)), 1));
}

Value chunk(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.integer("dim");
  const Size size = x.size(axis);
  const Size chunks = call.size("chunks");
  const Size length = ceilDiv(size, chunks);
  if (length * chunks == size) return splitEvenly(x, axis, length, chunks);
  // There may be fewer chunks than were asked for. An empty axis gives them all.
  return splitEvenly(x, axis, length,
                     choose(isEqual(size, 0), chunks, ceilDiv(size, max(length, 1))).size());
}

Value unbind(Call& call) {
  const Tensor x = call.tensor("self");
  const int64_t axis = call.integer("dim");
  const Size count = x.size(axis);
  if (!count.known() || count.value() > kMostSpelledPieces) return splitToSequence(x, axis);
  Tensors parts;
  for (int64_t i = 0; i < count.value(); ++i) parts.push_back(select(x, axis, i));
  return parts;
}

Tensor repeatAxes(Call& call) {
  const Shape counts = call.sizes("repeats");
  return tile(withRank(call.tensor("self"), std::ssize(counts)), counts);
}

Tensor rollAxis(Tensor x, int64_t axis, Size shift) {
  const Size size = x.size(axis);
  const Size cut = size - floorMod(shift, max(size, 1));
  return assumeShape(concat({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)}, axis),
                     x.shape());
}

Tensor roll(Call& call) {
  Tensor x = call.tensor("self");
  const Shape shifts = call.sizes("shifts");
  const Ints axes = call.integers("dims");
  if (axes.empty()) return reshape(rollAxis(flatten(x), 0, shifts.at(0)), x.shape());
  for (size_t i = 0; i < axes.size(); ++i) x = rollAxis(x, axes[i], shifts.at(i));
  return x;
}

Value meshgrid(Call& call) {
  Tensors vectors = call.tensors("tensors");
  const bool swapped = call.has("indexing") && call.text("indexing") == "xy" && vectors.size() > 1;
  if (swapped) std::swap(vectors[0], vectors[1]);
  Shape shape;
  for (const Tensor& vector : vectors) shape.push_back(vector.numel());
  for (int64_t i = 0; i < std::ssize(vectors); ++i) {
    vectors[i] = expand(alongAxis(flatten(vectors[i]), i, std::ssize(shape)), shape);
  }
  if (swapped) std::swap(vectors[0], vectors[1]);
  return vectors;
}

Value broadcastTensors(Call& call) {
  Tensors tensors = call.tensors("tensors");
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast(shape, x.shape());
  for (Tensor& x : tensors) x = expand(x, shape);
  return tensors;
}

Tensor diff(Call& call) {
  const int64_t axis = call.integer("dim");
  Tensors parts = {call.optionalTensor("prepend"), call.tensor("self"),
                   call.optionalTensor("append")};
  std::erase_if(parts, [](Tensor part) { return !part; });
  if (call.integer("n") == 0) return call.tensor("self");
  Tensor x = concat(parts, axis);
  for (int64_t i = 0; i < call.integer("n"); ++i) {
    const Tensor later = slice(x, axis, 1);
    const Tensor earlier = narrow(x, axis, 0, later.size(axis));
    x = x.dtype() == DType::Bool ? later ^ earlier : later - earlier;
  }
  return x;
}

}  // namespace

void addJoining(Registry& rules) {
  for (const char* name : {"aten::cat", "aten::concat", "aten::concatenate"})
    rules.add(name, cat).promote({"tensors"}).pointwise();
  rules.add("aten::stack", stackAll).promote({"tensors"}).pointwise();
  for (const char* name : {"aten::split", "aten::split_with_sizes", "aten::unsafe_split",
                           "aten::unsafe_split_with_sizes"}) {
    rules.add(name, splitBy).aliases(Aliasing::View);
  }
  for (const char* name : {"aten::chunk", "aten::unsafe_chunk"})
    rules.add(name, chunk).aliases(Aliasing::View);
  rules.add("aten::unbind", unbind).aliases(Aliasing::View);
  rules.add("aten::repeat", repeatAxes).contiguous();
  rules.add("aten::roll", roll).pointwise();
  rules
      .add("aten::flip",
           [](Call& call) { return flip(call.tensor("self"), call.integers("dims")); })
      .pointwise();
  rules.add("aten::meshgrid", meshgrid).aliases(Aliasing::Unknown);
  rules.add("aten::broadcast_tensors", broadcastTensors).aliases(Aliasing::Unknown);
  rules.add("aten::diff", diff).promote({"self", "prepend", "append"});
}

}  // namespace jit2onnx
