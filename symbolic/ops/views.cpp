// Views of all of a tensor's elements: reshapes, permutations and expansions.

#include "symbolic/ops/shared/views.h"

#include "symbolic/algorithms/reinterpret.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor view(Call& call) {
  const Tensor x = self(call);
  const Value& sizes = call.value(1);
  if (const auto* computed = sizes.as<Sequence>();
      computed != nullptr && !computed->data.size(0).known()) {
    return op("Reshape", {x, computed->data}, {{"allowzero", 1}});
  }
  return viewOfSelf(call, reshapeInferring(x, call.sizes(call.has("size") ? "size" : "shape")));
}

Tensor viewAsDType(Call& call) {
  const Tensor x = self(call);
  const DType dtype = call.dtypeOr(x.dtype());
  if (dtype == x.dtype()) return x;
  require(!x.isConstant(), "LibTorch reinterprets a constant, and keeps the bits of NaN");
  return reinterpret(x, dtype);
}

Tensor reshapeFromTensor(Call& call) {
  const Tensor sizes = call.tensor("shape");
  require(sizes.size(0).known(), "the number of sizes must be known at export time");
  Shape shape;
  for (int64_t axis = 0; axis < sizes.size(0).value(); ++axis)
    shape.push_back(toSize(select(sizes, 0, axis)));
  return viewOfSelf(call, reshapeInferring(self(call), shape));
}

Tensor viewAs(Call& call) {
  return viewOfSelf(call, reshapeLike(self(call), call.tensor("other")));
}

Tensor flattenAxes(Call& call) {
  const Tensor x = self(call);
  const int64_t first = call.integer("start_dim");
  const int64_t last = call.integer("end_dim");
  if (x.hasRank() && x.rank() > 0 && wrapAxis(first, x.rank()) == wrapAxis(last, x.rank())) {
    call.aliases(Aliasing::Self);
    return x;
  }
  return flatten(x, first, last);
}

Tensor unflattenAxis(Call& call) {
  const Tensor x = self(call);
  const int64_t axis = call.axis("dim", x.rank());
  Shape sizes = call.sizes("sizes");
  if (const auto wildcard = std::ranges::find(sizes, -1); wildcard != sizes.end()) {
    *wildcard = floorDiv(x.size(axis), -product(sizes));
  } else if (!std::ranges::all_of(sizes, provablyNonNegative)) {
    const Size missing = floorDiv(x.size(axis), max(-product(sizes), 1));
    for (Size& size : sizes) size = max(choose(isLess(size, 0), missing, size).size(), 0);
  }
  return unflatten(x, axis, sizes);
}

Tensor squeezeIfSingle(Tensor x, int64_t axis, Size size) {
  // Earlier, both sides of an If had to give one shape.
  needOpset(11, "squeezing an axis whose size is known only at run time");
  return ifElse(
      isEqual(size, 1), [&] { return Tensors{op("Squeeze", {x}, {{"axes", Ints{axis}}})}; },
      [&] { return Tensors{x}; })[0];
}

Tensor squeezeUnranked(Tensor x, int64_t axis) {
  // The padding stands in for the axis that a 0-d tensor accepts, and does not have.
  const Tensor sizes = padAxis(shapeOf(x), 0, axis < 0 ? 1 : 0, axis < 0 ? 0 : 1);
  return squeezeIfSingle(x, axis, toSize(select(sizes, 0, axis)));
}

/// Whether a free axis goes depends on its size, and so then does the rank.
Tensor squeezeAxes(Call& call) {
  Tensor x = self(call);
  if (!x.hasRank() && !call.has("dim")) return op("Squeeze", {x});
  const Ints axes = call.has("dim") ? call.integers("dim") : allAxes(x);
  if (!x.hasRank() && axes.size() == 1) return squeezeUnranked(x, axes[0]);
  if (x.rank() == 0) return x;
  Ints certain;
  std::vector<bool> candidate(x.rank());
  for (const int64_t axis : axes) {
    if (x.size(axis) == 1) certain.push_back(axis);
    candidate[wrapAxis(axis, x.rank())] = !provablyDiffer(x.size(axis), 1);
  }
  if (std::ranges::count(candidate, true) == std::ssize(certain)) return squeeze(x, certain);
  if (!call.has("dim")) return op("Squeeze", {x});
  const Shape shape = x.shape();
  for (int64_t axis = x.rank(); axis-- > 0;) {
    if (candidate[axis]) x = squeezeIfSingle(x, axis, shape[axis]);
  }
  return x;
}

Symbolic atLeastRank(int64_t rank) {
  return [=](Call& call) -> Value {
    if (call.has("self")) {
      if (self(call).rank() >= rank) call.aliases(Aliasing::Self);
      return atLeast(self(call), rank);
    }
    Tensors tensors = call.tensors("tensors");
    for (Tensor& x : tensors) x = atLeast(x, rank);
    return tensors;
  };
}

void addReshapes(Registry& rules) {
  const std::vector<FormAdapter> reshaping = {complex::linear(), quantized::onIntegers(),
                                              jagged::reshaping()};
  const auto add = [&](const char* name, Symbolic symbolic, Aliasing aliasing) -> Rule& {
    return rules.add(name, std::move(symbolic)).aliases(aliasing).takes(reshaping);
  };
  addViewAndCopy(rules, "aten::view", view, reshaping).aliases(Aliasing::Reshaped);
  // TorchScript cannot call the first, so the second stands in for it too.
  for (const char* name : {"aten::view.dtype", "aten::view_copy.dtype"})
    rules.add(name, viewAsDType).aliases(Aliasing::Unknown);
  add("aten::_unsafe_view", view, Aliasing::Reshaped);
  add("aten::view_as", viewAs, Aliasing::Reshaped).readsTypeOf({"other"});
  add("aten::reshape", view, Aliasing::ReshapedOrCopy);
  rules.add("aten::_reshape_from_tensor", reshapeFromTensor).aliases(Aliasing::ReshapedOrCopy);
  add("aten::reshape_as", viewAs, Aliasing::ReshapedOrCopy).readsTypeOf({"other"});
  add("aten::flatten", flattenAxes, Aliasing::ReshapedOrCopy);
  rules.add("aten::ravel", [](Call& call) { return flatten(self(call)); })
      .aliases(Aliasing::ContiguousOrCopy)
      .takes({complex::linear(), quantized::onIntegers()});
  add("aten::unflatten", unflattenAxis, Aliasing::Reshaped);
  addViewAndCopy(rules, "aten::squeeze", squeezeAxes, reshaping).aliases(Aliasing::Reshaped);
  const auto unsqueezed = [](Call& call) { return unsqueeze(self(call), {call.integer("dim")}); };
  addViewAndCopy(rules, "aten::unsqueeze", unsqueezed, reshaping).aliases(Aliasing::Reshaped);
  for (const int64_t rank : {1, 2, 3}) {
    rules.add(message("aten::atleast_", rank, "d"), atLeastRank(rank)).aliases(Aliasing::Reshaped);
  }
  for (const char* name : {"aten::alias_copy", "aten::detach_copy"}) {
    rules.add(name, self)
        .contiguous()
        .takes({complex::asItIs(), quantized::asItIs(), jagged::elementwise()});
  }
}

/// Gives the axis of the input that each axis of the result is.
using Order = Ints (*)(Call&, int64_t rank);

Ints swapped(int64_t rank, int64_t a, int64_t b) {
  Ints order = axisRange(0, rank);
  if (rank > 0) std::swap(order[wrapAxis(a, rank)], order[wrapAxis(b, rank)]);
  return order;
}

Ints givenPairSwapped(Call& call, int64_t rank) {
  const bool ofNumPy = call.has("axis0");
  return swapped(rank, call.integer(ofNumPy ? "axis0" : "dim0"),
                 call.integer(ofNumPy ? "axis1" : "dim1"));
}

Ints lastPairSwapped(Call& /*call*/, int64_t rank) { return swapped(rank, -2, -1); }

Ints adjointOrder(Call& call, int64_t rank) {
  require(!isComplex(self(call).dtype()), "the adjoint of a complex tensor is not supported");
  return lastPairSwapped(call, rank);
}

Ints reversed(Call& /*call*/, int64_t rank) {
  Ints order = axisRange(0, rank);
  std::ranges::reverse(order);
  return order;
}

Ints moved(Call& call, int64_t rank) {
  const Ints sources = call.integers("source");
  const Ints destinations = call.integers("destination");
  if (sources.size() != destinations.size()) throw ModelRaises("the axes to move do not pair up");
  if (rank == 0) return {};
  Ints order(rank, -1);
  for (size_t i = 0; i < sources.size(); ++i) {
    order[wrapAxis(destinations[i], rank)] = wrapAxis(sources[i], rank);
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(order, axis) > 0) continue;
    const auto vacant = std::ranges::find(order, -1);
    if (vacant == order.end()) throw ModelRaises("an axis is moved twice");
    *vacant = axis;
  }
  return order;
}

void addPermutations(Registry& rules) {
  const auto add = [&](const char* name, Order order, const std::vector<FormAdapter>& adapters,
                       bool hasCopy = false) {
    const Symbolic forward = [=](Call& call) {
      const Ints axes = order(call, self(call).rank());
      if (axes == allAxes(self(call))) call.aliases(Aliasing::Reshaped);
      return permute(self(call), axes);
    };
    (hasCopy ? addViewAndCopy(rules, name, forward, adapters)
             : rules.add(name, forward).takes(adapters))
        .aliases(Aliasing::ReorderedView, [=](Call& call, Tensor updated) {
          return permute(updated, inversePermutation(order(call, updated.rank())));
        });
  };
  const std::vector<FormAdapter> moving = {complex::linear(), quantized::onIntegers(),
                                           jagged::rearranging()};
  add("aten::permute", [](Call& call, int64_t) { return call.integers("dims"); }, moving, true);
  add("aten::transpose", givenPairSwapped, moving, true);
  add("aten::t", reversed, moving, true);
  add("aten::numpy_T", reversed, moving);
  add("aten::mT", lastPairSwapped, moving);
  for (const char* name : {"aten::swapaxes", "aten::swapdims"}) add(name, givenPairSwapped, moving);
  for (const char* name : {"aten::movedim", "aten::moveaxis"}) add(name, moved, moving);
  for (const char* name : {"aten::mH", "aten::matrix_H", "aten::adjoint"})
    add(name, adjointOrder, {complex::adjoint()});
}

Tensor expandTo(Call& call) {
  call.ignore({"implicit"});
  const Tensor x = self(call);
  Shape shape = call.sizes("size");
  const int64_t lead = std::ssize(shape) - x.rank();
  require(lead >= 0, "fewer sizes are given than the tensor has axes");
  for (int64_t i = 0; i < x.rank(); ++i) {
    Size& size = shape[lead + i];
    size = choose(isLess(size, 0), x.size(i), size).size();
  }
  return viewOfSelf(call, expand(x, shape));
}

Tensor expandAs(Call& call) {
  return viewOfSelf(call, expandLike(self(call), call.tensor("other")));
}

Value broadcastTensors(Call& call) {
  Tensors tensors = call.tensors("tensors");
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast(shape, x.shape());
  for (Tensor& x : tensors) x = expand(x, shape);
  return tensors;
}

Value meshgrid(Call& call) {
  Tensors vectors = call.tensors("tensors");
  const bool crossed = call.has("indexing") && call.text("indexing") == "xy" && vectors.size() > 1;
  if (crossed) std::swap(vectors[0], vectors[1]);
  vectors = grids(vectors);
  if (crossed) std::swap(vectors[0], vectors[1]);
  return vectors;
}

/// Undoes a broadcast. With nothing to sum, PyTorch returns the input, and so keeps its dtype.
Tensor sumToSize(Call& call) {
  const Tensor x = self(call);
  const Shape shape = call.sizes("size");
  const int64_t lead = x.rank() - std::ssize(shape);
  if (lead < 0) throw ModelRaises("more sizes are given than the tensor has axes");
  Ints summed = axisRange(0, lead);
  Ints undecided;
  bool surelySums = lead > 0 || shape.empty();
  for (int64_t axis = lead; axis < x.rank(); ++axis) {
    const Size size = shape[axis - lead];
    if (size == x.size(axis) || provablyDiffer(size, 1)) continue;
    (size == 1 ? summed : undecided).push_back(axis);
    surelySums |= provablyDiffer(size, x.size(axis));
  }
  if (!surelySums && summed.empty() && undecided.empty()) return x;

  call.aliases(surelySums ? Aliasing::Fresh : Aliasing::Unknown);
  const DType dtype = isFloating(x.dtype()) || isComplex(x.dtype()) ? x.dtype() : DType::Int64;
  require(surelySums || dtype == x.dtype(), "its dtype depends on sizes known only at run time");
  Tensor total = sum(cast(x, dtype), summed, true);
  for (const int64_t axis : undecided) {
    needOpset(11, "a sum over axes that are chosen at run time");
    total = ifElse(
        isEqual(shape[axis - lead], 1), [&] { return Tensors{sum(total, {axis}, true)}; },
        [&] { return Tensors{total}; })[0];
  }
  return assumeShape(squeeze(total, axisRange(0, lead)), shape);
}

void addExpansions(Registry& rules) {
  const std::vector<FormAdapter> expanding = {complex::linear(), quantized::onIntegers(),
                                              jagged::expanding()};
  addViewAndCopy(rules, "aten::expand", expandTo, expanding).aliases(Aliasing::View);
  rules.add("aten::broadcast_to", expandTo).aliases(Aliasing::View).takes(expanding);
  rules.add("aten::expand_as", expandAs)
      .aliases(Aliasing::View)
      .readsTypeOf({"other"})
      .takes(expanding);
  rules.add("aten::broadcast_tensors", broadcastTensors)
      .aliases(Aliasing::View)
      .takes({jagged::elementwise()});
  rules.add("aten::meshgrid", meshgrid).aliases(Aliasing::View);
  rules.add("aten::sum_to_size", sumToSize).aliases(Aliasing::Self);
}

}  // namespace

void addViews(Registry& rules) {
  addReshapes(rules);
  addPermutations(rules);
  addExpansions(rules);
}

}  // namespace jit2onnx
