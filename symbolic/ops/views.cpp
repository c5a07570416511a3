#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor view(Call& call) {
  require(!call.has("dtype"), "reinterpreting the bits of a tensor is not supported");
  const Value& sizes = call.value(1);
  if (const auto* computed = sizes.as<Sequence>();
      computed != nullptr && !computed->data.size(0).known()) {
    return op("Reshape", {self(call), computed->data}, {{"allowzero", 1}});
  }
  return reshapeInferring(self(call), call.sizes(call.has("size") ? "size" : "shape"));
}

Tensor viewAs(Call& call) { return reshapeLike(self(call), call.tensor("other")); }

Tensor unflattenAxis(Call& call) {
  const Tensor x = self(call);
  const int64_t axis = call.axis("dim", x.rank());
  Shape sizes = call.sizes("sizes");
  if (const auto wildcard = std::ranges::find(sizes, -1); wildcard != sizes.end()) {
    *wildcard = floorDiv(x.size(axis), -product(sizes));
  }
  return unflatten(x, axis, sizes);
}

/// Whether a free axis goes depends on its size, and so then does the rank.
Tensor squeezeAxes(Call& call) {
  Tensor x = self(call);
  if (!x.hasRank() && !call.has("dim")) return op("Squeeze", {x});
  if (x.rank() == 0) return x;
  const Ints axes = call.has("dim") ? call.integers("dim") : allAxes(x);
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
    if (!candidate[axis]) continue;
    x = ifElse(
        isEqual(shape[axis], 1),
        [&] { return Tensors{op("Squeeze", {x}, {{"axes", Ints{axis}}})}; },
        [&] { return Tensors{x}; })[0];
  }
  return x;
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
  return expand(x, shape);
}

struct Window {
  int64_t axis;
  Size start;
  Size end;
  Size step;
};

Window windowOf(Call& call) {
  return {call.integer("dim"), call.has("start") ? call.size("start") : 0,
          call.has("end") ? call.size("end") : kMaxInt, call.size("step")};
}

Tensor sliceView(Call& call) {
  const auto [axis, start, end, step] = windowOf(call);
  return slice(self(call), axis, start, end, step);
}

Tensor sliceScatter(Call& call, Tensor part) {
  const Tensor x = self(call);
  const auto [axis, start, end, step] = windowOf(call);
  const Size first = clampBound(start, x.size(axis));
  if (step == 1) return replaceSlice(x, axis, first, part);
  const Tensor rows = (arange(part.size(axis)) * step) + first;
  return scatterElements(x, axis, expand(alongAxis(rows, axis, x.rank()), part.shape()), part);
}

Size wrapped(Call& call, std::string_view argument) {
  return wrapIndex(call.size(argument), self(call).size(call.integer("dim")));
}

Tensor selectScatter(Call& call, Tensor part) {
  const int64_t axis = call.axis("dim", self(call).rank());
  return replaceSlice(self(call), axis, wrapped(call, "index"), unsqueeze(part, {axis}));
}

/// For views that a second application undoes.
void addInvolution(Registry& rules, const char* name, Tensor (*apply)(Call&, Tensor)) {
  rules.add(name, [=](Call& call) { return apply(call, self(call)); })
      .aliases(Aliasing::ReorderedView, apply);
}

}  // namespace

void addViews(Registry& rules) {
  rules.add("aten::view", view).aliases(Aliasing::Reshaped);
  rules.add("aten::view_as", viewAs).aliases(Aliasing::Reshaped).readsTypeOf({"other"});
  rules.add("aten::reshape", view).aliases(Aliasing::ReshapedOrCopy);
  rules.add("aten::reshape_as", viewAs).aliases(Aliasing::ReshapedOrCopy).readsTypeOf({"other"});
  rules
      .add("aten::flatten",
           [](Call& call) {
             return flatten(self(call), call.integer("start_dim"), call.integer("end_dim"));
           })
      .aliases(Aliasing::ReshapedOrCopy);
  rules.add("aten::unflatten", unflattenAxis).aliases(Aliasing::Reshaped);
  rules.add("aten::squeeze", squeezeAxes).aliases(Aliasing::Reshaped);
  rules
      .add("aten::unsqueeze",
           [](Call& call) { return unsqueeze(self(call), {call.integer("dim")}); })
      .aliases(Aliasing::Reshaped);

  addInvolution(rules, "aten::transpose", [](Call& call, Tensor x) {
    return transpose(x, call.integer("dim0"), call.integer("dim1"));
  });
  addInvolution(rules, "aten::t", [](Call&, Tensor x) { return transpose(x, 0, -1); });
  rules.add("aten::permute", [](Call& call) { return permute(self(call), call.integers("dims")); })
      .aliases(Aliasing::ReorderedView, [](Call& call, Tensor x) {
        return permute(x, inversePermutation(call.integers("dims")));
      });

  rules.add("aten::expand", expandTo).aliases(Aliasing::View);
  rules
      .add("aten::expand_as",
           [](Call& call) { return expandLike(self(call), call.tensor("other")); })
      .aliases(Aliasing::View)
      .readsTypeOf({"other"});
  rules.add("aten::slice", sliceView).aliases(Aliasing::View, sliceScatter);
  rules
      .add("aten::select",
           [](Call& call) { return select(self(call), call.integer("dim"), call.size("index")); })
      .aliases(Aliasing::View, selectScatter);
  rules
      .add("aten::narrow",
           [](Call& call) {
             return narrow(self(call), call.integer("dim"), wrapped(call, "start"),
                           call.size("length"));
           })
      .aliases(Aliasing::View, [](Call& call, Tensor part) {
        return replaceSlice(self(call), call.integer("dim"), wrapped(call, "start"), part);
      });
}

}  // namespace jit2onnx
