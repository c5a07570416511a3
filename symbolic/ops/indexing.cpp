#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor put(Call& call) {
  call.ignore({"unsafe"});
  const Tensor x = self(call);
  return indexPut(x, call.tensors("indices"), cast(call.tensor("values"), x.dtype()),
                  call.flag("accumulate"));
}

Tensor embedding(Call& call) {
  call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // They affect only gradients.
  return op("Gather", {call.tensor("weight"), call.tensor("indices")});
}

Tensor indexSelect(Call& call) {
  const Tensor x = self(call);
  return x.rank() == 0 ? x : take(x, call.integer("dim"), flatten(call.tensor("index")));
}

/// The corner of `x` that has the index's sizes, on every axis but `except`.
Tensor croppedTo(Tensor x, Tensor index, int64_t except = -1) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != except) x = narrow(x, axis, 0, index.size(axis));
  }
  return x;
}

Tensor gather(Call& call) {
  call.ignore({"sparse_grad"});
  const Tensor x = withRank(self(call), 1);
  const Tensor given = call.tensor("index");
  if (given.numel() == 0) return full(given.shape(), 0, x.dtype());
  const Tensor index = withRank(given, 1);
  const int64_t axis = call.axis("dim", x.rank());
  return reshape(gatherElements(croppedTo(x, index, axis), axis, index), given.shape());
}

Tensor scatter(Call& call) {
  const Tensor x = withRank(self(call), 1);
  const Tensor index = withRank(call.tensor("index"), 1);
  const Tensor values = call.has("src") ? croppedTo(withRank(call.tensor("src"), 1), index)
                                        : fullLike(index, call.scalar("value"), x.dtype());
  return reshape(scatterElements(x, call.integer("dim"), index, values), self(call).shape());
}

Value nonzeroByAxis(Call& call) {
  const Tensor coordinates = nonzeroCoordinates(withRank(call.value(0).tensor(), 1));
  Tensors columns;
  for (int64_t i = 0; i < coordinates.size(0).value(); ++i)
    columns.push_back(select(coordinates, 0, i));
  return columns;
}

Symbolic triangle(bool upper) {
  return [=](Call& call) {
    const Tensor x = self(call);
    const Size diagonal = call.size("diagonal");
    if (supports("Trilu", x.dtype()))
      return op("Trilu", {x, toTensor(diagonal)}, {{"upper", upper}});
    const Tensor offset = arange(x.size(-1)) - unsqueeze(arange(x.size(-2)), {1});
    return where(upper ? offset >= diagonal : offset <= diagonal, x, 0);
  };
}

}  // namespace

void addIndexing(Registry& rules) {
  rules.add("aten::index",
            [](Call& call) { return indexGet(self(call), call.tensors("indices")); });
  rules.add("aten::index_put", put);
  rules.add("aten::_index_put_impl", put);
  rules.add("aten::embedding", embedding).contiguous();
  rules.add("aten::index_select", indexSelect).contiguous();
  rules.add("aten::gather", gather).contiguous();
  rules.add("aten::scatter", scatter);
  rules.add("aten::nonzero",
            [](Call& call) { return transpose(nonzeroCoordinates(self(call)), 0, 1); });
  rules.add("aten::nonzero_numpy", nonzeroByAxis);
  rules.add("aten::where", nonzeroByAxis);
  rules.add("aten::triu", triangle(true));
  rules.add("aten::tril", triangle(false));
}

}  // namespace jit2onnx
