// Operators that write or combine values at given positions.

#include "symbolic/emit/scattering.h"

#include "symbolic/algorithms/half_precision.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

/// A scatter's operands, at least 1-d, with an index and values of one shape.
struct Scatter {
  Tensor x;
  int64_t axis;
  Tensor index;
  Tensor values;

  Tensor assigned() const { return scatterElements(x, axis, index, values); }
  Tensor combined(Combine how) const { return scatterCombining(x, axis, index, values, how); }
};

/// For `scatter` and its kin, whose index has an entry for each value.
Scatter byElement(Call& call) {
  const Tensor x = withRank(self(call), 1);
  const int64_t axis = call.axis("dim", x.rank());
  const Tensor index = withRank(call.tensor("index"), 1);
  if (!call.has("src")) return {x, axis, index, fullLike(index, call.scalar("value"), x.dtype())};
  const Tensor source = withRank(call.tensor("src"), 1);
  if (index.numel() == 0 || index.rank() != x.rank() || source.rank() != x.rank()) {
    // Only an empty index may have another rank.
    const Shape nothing(x.rank(), 0);
    return {x, axis, full(nothing, 0, DType::Int64), full(nothing, 0, x.dtype())};
  }
  return {x, axis, index, croppedTo(source, index)};
}

/// For `index_add` and its kin, whose index has an entry for each slice.
Scatter bySlice(Call& call) {
  const Tensor x = withRank(self(call), 1);
  const int64_t axis = call.axis("dim", x.rank());
  const Tensor values = withRank(call.tensor("source"), x.rank());
  return {x, axis, indexOfSlices(flatten(call.tensor("index")), axis, values), values};
}

Combine combineNamed(const std::string& name) {
  if (name == "sum" || name == "add" || name == "mean") return Combine::Add;
  if (name == "prod" || name == "multiply") return Combine::Multiply;
  if (name == "amax" || name == "max") return Combine::Max;
  if (name == "amin" || name == "min") return Combine::Min;
  throw ModelRaises("there is no reduction called " + name);
}

Tensor neutralOf(Combine how, DType dtype) {
  if (how == Combine::Max) return lowestValue(dtype);
  if (how == Combine::Min) return highestValue(dtype);
  return constant(how == Combine::Add ? 0 : 1, dtype);
}

Tensor reduced(Call& call, Scatter scatter) {
  const std::string& name = call.text("reduce");
  const Combine how = combineNamed(name);
  const bool includesSelf = call.flag("include_self");
  const DType dtype = scatter.x.dtype();
  if (!includesSelf) {
    scatter.x = scatterElements(scatter.x, scatter.axis, scatter.index,
                                expandLike(neutralOf(how, dtype), scatter.index));
  }
  const Tensor result = scatter.combined(how);
  if (name != "mean") return result;
  const DType wide = mathType(dtype);
  Tensor counts = scatterAdd(fullLike(result, includesSelf ? 1 : 0, wide), scatter.axis,
                             scatter.index, fullLike(scatter.index, 1, wide));
  if (!includesSelf) counts = where(equal(counts, 0), 1, counts);
  return isFloating(dtype) ? cast(cast(result, wide) / counts, dtype) : floorDivide(result, counts);
}

Tensor scatter(Call& call) {
  const Scatter operands = byElement(call);
  return call.has("reduce") ? operands.combined(combineNamed(call.text("reduce")))
                            : operands.assigned();
}

Tensor indexAdd(Call& call) {
  Scatter operands = bySlice(call);
  operands.values = operands.values * call.scalar("alpha");
  return operands.combined(Combine::Add);
}

Tensor indexCopy(Call& call) {
  const Tensor x = withRank(self(call), 1);
  Tensors indices(call.axis("dim", x.rank()));
  indices.push_back(flatten(call.tensor("index")));
  return indexPut(x, indices, call.tensor("source"), false);
}

Tensor indexFill(Call& call) {
  const Tensor x = withRank(self(call), 1);
  const int64_t axis = call.axis("dim", x.rank());
  const Tensor rows = wrapIndices(flatten(call.tensor("index")), x.size(axis));
  const Tensor chosen = scatterElements(full({x.size(axis)}, false, DType::Bool), 0, rows,
                                        fullLike(rows, true, DType::Bool));
  return where(alongAxis(chosen, axis, x.rank()), asTensor(call.value("value"), x.dtype()), x);
}

Tensor putFlat(Call& call) {
  const Tensor x = flatten(self(call));
  const Tensor positions = wrapIndices(flatten(call.tensor("index")), x.size(0));
  const Scatter operands = {x, 0, positions, flatten(call.tensor("source"))};
  return call.flag("accumulate") ? operands.combined(Combine::Add) : operands.assigned();
}

Tensor maskedScatter(Call& call) {
  const Tensor mask = call.tensor("mask");
  const Shape shape = broadcast(self(call).shape(), mask.shape());
  const Tensor positions = squeeze(nonzeroCoordinates(flatten(expand(mask, shape))), {0});
  return scatterFlat(expand(self(call), shape), positions,
                     narrow(flatten(call.tensor("source")), 0, 0, positions.size(0)));
}

}  // namespace

void addScattering(Registry& rules) {
  const auto add = [&](const char* name, const Symbolic& written) -> Rule& {
    return rules
        .add(name, [=](Call& call) { return reshape(written(call).tensor(), self(call).shape()); })
        .pointwise();
  };
  add("aten::scatter", scatter).takes({jagged::alongAxes()});
  add("aten::scatter_add", [](Call& call) {
    return byElement(call).combined(Combine::Add);
  }).takes({jagged::alongAxes()});
  add("aten::scatter_reduce", [](Call& call) { return reduced(call, byElement(call)); });
  add("aten::index_add", roundedOnce(indexAdd));
  add("aten::index_reduce", [](Call& call) { return reduced(call, bySlice(call)); });
  add("aten::index_copy", indexCopy);
  add("aten::index_fill", indexFill);
  add("aten::put", putFlat);
  rules.add("aten::masked_scatter", maskedScatter).contiguous();
}

}  // namespace jit2onnx
