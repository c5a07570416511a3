// Operators that read a tensor at given positions, or find positions in it.

#include "symbolic/emit/scattering.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor index(Call& call) { return indexGet(self(call), call.tensors("indices")); }

Tensor put(Call& call) {
  call.ignore({"unsafe"});
  const Tensor x = self(call);
  return indexPut(x, call.tensors("indices"), cast(call.tensor("values"), x.dtype()),
                  call.flag("accumulate"));
}

/// The masked operators take indices that are out of range wherever the mask is false.
struct InRange {
  Tensor x;  // With one element on each indexed axis that had none.
  Tensors indices;
};

InRange broughtInRange(Call& call, const Scalar& filler) {
  InRange safe = {self(call), call.tensors("indices")};
  for (int64_t axis = 0; axis < std::ssize(safe.indices); ++axis) {
    Tensor& entries = safe.indices[axis];
    if (!entries) continue;
    safe.x = padAxis(safe.x, axis, 0, max(1 - safe.x.size(axis), 0), filler);
    const Size size = safe.x.size(axis);
    entries = minimum(maximum(cast(entries, DType::Int64), -size), size - 1);
  }
  return safe;
}

Tensor maskedIndex(Call& call) {
  const Scalar fill = call.scalar("fill");
  const auto [x, indices] = broughtInRange(call, fill);
  return where(call.tensor("mask"), indices.empty() ? x : indexGet(x, indices), fill);
}

Tensor maskedIndexAccumulate(Call& call) {
  const auto [x, indices] = broughtInRange(call, 0);
  const Tensor values = where(call.tensor("mask"), cast(call.tensor("values"), x.dtype()), 0);
  return croppedTo(indices.empty() ? x + values : indexPut(x, indices, values, true), self(call));
}

Tensor embedding(Call& call) {
  call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // They affect only gradients.
  return op("Gather", {call.tensor("weight"), call.tensor("indices")});
}

Tensor indexSelect(Call& call) {
  const Tensor x = self(call);
  const int64_t axis = call.integer("dim");
  const Tensor rows = flatten(call.tensor("index"));
  return x.rank() == 0 ? x : take(x, axis, rows);
}

Tensor gather(Call& call) {
  call.ignore({"sparse_grad"});
  const Tensor x = withRank(self(call), 1);
  const int64_t axis = call.axis("dim", x.rank());
  const Tensor given = call.tensor("index");
  const Tensor entries = withRank(given, 1);
  // Only an empty index may have another rank.
  if (given.numel() == 0 || entries.rank() != x.rank()) return full(given.shape(), 0, x.dtype());
  return reshape(gatherElements(croppedTo(x, entries, axis), axis, entries), given.shape());
}

Tensor takeFlat(Call& call) {
  const Tensor x = flatten(self(call));
  const Tensor positions = call.tensor("index");
  if (positions.numel() == 0) return full(positions.shape(), 0, x.dtype());
  return indexGet(x, {positions});
}

Tensor takeAlongAxis(Call& call) {
  const Tensor x = self(call);
  const Tensor entries = call.tensor("indices");
  if (!call.has("dim")) return indexGet(flatten(x), {flatten(entries)});
  const int64_t axis = call.axis("dim", x.rank());
  if (x.rank() == 0) return x;
  Shape lanes = x.shape();
  lanes[axis] = 1;
  const Shape shape = broadcast(lanes, entries.shape());
  lanes = shape;
  lanes[axis] = x.size(axis);
  // PyTorch wraps every entry here, even one that is out of range.
  const Tensor wrapped = remainder(entries, max(x.size(axis), 1));
  return gatherElements(expand(x, lanes), axis, expand(wrapped, shape));
}

Tensor maskedSelect(Call& call) {
  const Tensor mask = call.tensor("mask");
  const Shape shape = broadcast(self(call).shape(), mask.shape());
  return indexGet(flatten(expand(self(call), shape)), {flatten(expand(mask, shape))});
}

Tensor nonzero(Call& call) { return transpose(nonzeroCoordinates(self(call)), 0, 1); }

Tensor nonzeroPadded(Call& call) {
  const Size count = call.size("size");
  const Tensor found = nonzero(call);
  const Tensor filler = full({count, found.size(1)}, call.scalar("fill_value"), DType::Int64);
  return found.size(1) == 0 ? filler : narrow(concat({found, filler}, 0), 0, 0, count);
}

Value nonzeroByAxis(Call& call) {
  const Tensor coordinates = nonzeroCoordinates(withRank(call.value(0).tensor(), 1));
  Tensors columns;
  for (int64_t i = 0; i < coordinates.size(0).value(); ++i) {
    columns.push_back(select(coordinates, 0, i));
  }
  return columns;
}

Tensor oneHot(Call& call) {
  const Tensor x = self(call);
  Size classes = call.size("num_classes");
  if (!provablyNonNegative(classes)) {
    const Size largest = toSize(amax(padAxis(flatten(x), 0, 0, 1), {0}));
    classes = max(choose(isLess(classes, 0), largest + 1, classes).size(), 0);
  }
  const auto encoded = [&](Tensor index) {
    return cast(equal(unsqueeze(index, {-1}), arange(classes)), DType::Int64);
  };
  // OneHot would serve, but ONNX Runtime's dies on an empty tensor.
  constexpr int64_t kLargestTable = 64;
  const Tensor index = cast(x, DType::Int64);
  const bool looksUp = classes.known() && classes != 0 && classes.value() <= kLargestTable &&
                       index.hasRank() && index.numel() != 0;
  return looksUp ? take(encoded(arange(classes)), 0, index) : encoded(index);
}

}  // namespace

void addIndexing(Registry& rules) {
  for (const char* name : {"aten::index", "aten::_unsafe_index"})
    rules.add(name, index)
        .pointwise()
        .takes({complex::linear(), quantized::onIntegers(), jagged::indexing()});
  for (const char* name : {"aten::index_put", "aten::_index_put_impl", "aten::_unsafe_index_put"}) {
    rules.add(name, put).pointwise().takes({complex::linear("values"), quantized::atSameScale()});
  }
  rules.add("aten::_unsafe_masked_index", maskedIndex);
  rules.add("aten::_unsafe_masked_index_put_accumulate", maskedIndexAccumulate);
  rules.add("aten::embedding", embedding).contiguous().takes({jagged::rearranging()});
  rules.add("aten::index_select", indexSelect)
      .contiguous()
      .takes({complex::linear(), quantized::onIntegers(), jagged::picking()});
  rules.add("aten::gather", gather)
      .contiguous()
      .takes({complex::linear(), quantized::onIntegers(), jagged::alongAxes()});
  rules.add("aten::take", takeFlat).contiguous();
  rules.add("aten::take_along_dim", takeAlongAxis).contiguous();
  rules.add("aten::masked_select", maskedSelect).contiguous().takes({complex::linear()});
  for (const char* name : {"aten::nonzero", "aten::argwhere"}) rules.add(name, nonzero);
  rules.add("aten::nonzero_static", nonzeroPadded);
  for (const char* name : {"aten::nonzero_numpy", "aten::where."}) rules.add(name, nonzeroByAxis);
  rules.add("aten::one_hot", oneHot).contiguous().takes({jagged::rearranging()});
}

}  // namespace jit2onnx
