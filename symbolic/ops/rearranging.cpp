// Operators that copy a tensor's elements in another order, or several times over.

#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor tiled(Tensor x, Shape counts) {
  x = withRank(x, std::ssize(counts));
  counts.insert(counts.begin(), x.rank() - std::ssize(counts), 1);
  // PyTorch takes a negative count for an axis that is empty.
  for (Size& count : counts) count = max(count, 0);
  return tile(x, counts);
}

/// Each of 0, 1, 2, ... as many times as `counts` says.
Tensor repeatedIndices(Call& call, Tensor counts) {
  counts = cast(counts, DType::Int64);
  // With no counts, PyTorch ignores `output_size`.
  const Size total = call.has("output_size") ? call.size("output_size") * min(counts.size(0), 1)
                                             : toSize(sum(counts, {0}));
  // Leaving out the zero counts gives every run a start of its own.
  const Tensor present = squeeze(nonzeroCoordinates(counts), {0});
  const Tensor lengths = take(counts, 0, present);
  const Tensor starts = cumulativeSum(lengths, 0) - lengths;
  const Tensor isStart = scatterElements(full({max(total, 0)}, 0, DType::Int64), 0, starts,
                                         fullLike(starts, 1, DType::Int64));
  return take(present, 0, cumulativeSum(isStart, 0) - 1);
}

Tensor repeatInterleave(Call& call) {
  const Value& repeats = call.value("repeats");
  if (!call.has("self")) {
    return cast(repeatedIndices(call, repeats.tensor()), repeats.tensor().dtype());
  }
  const Tensor x = call.has("dim") ? self(call) : flatten(self(call));
  const int64_t axis = call.has("dim") ? call.axis("dim", x.rank()) : 0;
  if (const auto* counts = repeats.as<Tensor>(); counts != nullptr && counts->numel() != 1) {
    return take(x, axis, repeatedIndices(call, expand(*counts, {x.size(axis)})));
  }
  call.ignore({"output_size"});
  const Tensor spaced = unsqueeze(x, {axis + 1});
  Shape shape = spaced.shape();
  shape[axis + 1] = max(repeats.scalar().size(), 0);
  return flatten(expand(spaced, shape), axis, axis + 1);
}

Tensor rollAxis(Tensor x, int64_t axis, Size shift) {
  const Size size = x.size(axis);
  const Size cut = floorMod(size - shift, max(size, 1));
  return assumeShape(concat({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)}, axis),
                     x.shape());
}

Tensor roll(Call& call) {
  Tensor x = self(call);
  const Shape shifts = call.sizes("shifts");
  const Ints axes = call.integers("dims");
  if (shifts.size() != std::max<size_t>(axes.size(), 1)) {
    throw ModelRaises("each axis to roll needs one shift");
  }
  if (x.numel() == 0) return x;
  if (axes.empty()) return reshape(rollAxis(flatten(x), 0, shifts[0]), x.shape());
  for (size_t i = 0; i < axes.size(); ++i) x = rollAxis(x, axes[i], shifts[i]);
  return x;
}

Tensor rotate(Call& call) {
  const Tensor x = self(call);
  const Ints axes = call.integers("dims");
  if (axes.size() != 2) throw ModelRaises("a rotation needs two axes");
  const int64_t turns = floorMod(call.integer("k"), 4).value();
  if (turns % 2 == 0) return turns == 0 ? x : flip(x, axes);
  return transpose(flip(x, {axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]);
}

Tensor kronecker(Call& call) {
  const int64_t rank = std::max(self(call).rank(), call.tensor("other").rank());
  const Tensors factors =
      inCommonType({withRank(self(call), rank), withRank(call.tensor("other"), rank)});
  Ints outer;
  Ints inner;
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    outer.push_back(2 * axis);
    inner.push_back((2 * axis) + 1);
    shape.push_back(factors[0].size(axis) * factors[1].size(axis));
  }
  return reshape(unsqueeze(factors[0], inner) * unsqueeze(factors[1], outer), shape);
}

Tensor cartesianProduct(Call& call) {
  const Tensors vectors = call.tensors("tensors");
  if (vectors.size() == 1) {
    call.aliases(Aliasing::Self);
    return vectors[0];
  }
  Tensors columns = grids(vectors);
  for (Tensor& column : columns) column = flatten(column);
  return stack(columns, 1);
}

Tensor combinations(Call& call) {
  const Tensor x = self(call);
  const int64_t length = call.integer("r");
  const bool mayRepeat = call.flag("with_replacement");
  if (length <= 0) return full({0}, 0, x.dtype());
  const Tensor choices = arange(x.numel());
  const Tensor follows =
      mayRepeat ? unsqueeze(choices, {1}) <= choices : unsqueeze(choices, {1}) < choices;
  Tensor ascending = fullLike(choices, true, DType::Bool);
  for (int64_t i = 1; i < length; ++i) ascending = unsqueeze(ascending, {-1}) & follows;
  return take(x, 0, transpose(nonzeroCoordinates(ascending), 0, 1));
}

}  // namespace

void addRearranging(Registry& rules) {
  rules.add("aten::repeat", [](Call& call) { return tiled(self(call), call.sizes("repeats")); })
      .contiguous()
      .takes({complex::linear(), quantized::onIntegers(), jagged::repeating()});
  rules.add("aten::tile", [](Call& call) { return tiled(self(call), call.sizes("dims")); })
      .contiguous()
      .takes({complex::linear(), quantized::onIntegers(), jagged::repeating()});
  rules.add("aten::repeat_interleave", repeatInterleave)
      .contiguous()
      .takes({quantized::onIntegers()});
  rules.add("aten::roll", roll)
      .pointwise()
      .takes({complex::linear(), quantized::onIntegers(), jagged::alongAxes()});
  rules.add("aten::flip", [](Call& call) { return flip(self(call), call.integers("dims")); })
      .pointwise()
      .takes({complex::linear(), quantized::onIntegers(), jagged::alongAxes()});
  rules.add("aten::flipud", [](Call& call) { return flip(self(call), {0}); })
      .pointwise()
      .takes({complex::linear(), quantized::onIntegers()});
  rules.add("aten::fliplr", [](Call& call) { return flip(self(call), {1}); })
      .pointwise()
      .takes({complex::linear(), quantized::onIntegers()});
  rules.add("aten::rot90", rotate);
  rules.add("aten::kron", kronecker).pointwise();
  rules.add("aten::cartesian_prod", cartesianProduct).contiguous();
  rules.add("aten::combinations", combinations).contiguous();
}

}  // namespace jit2onnx
