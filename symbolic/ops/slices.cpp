// Views of a part of one axis, and the operators that replace such a part.

#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

struct Bounds {
  int64_t axis;
  Size start;
  Size end;
  Size step;
};

Bounds boundsOf(Call& call) {
  return {call.integer("dim"), call.has("start") ? call.size("start") : 0,
          call.has("end") ? call.size("end") : kMaxInt, call.size("step")};
}

Tensor sliceView(Call& call) {
  const auto [axis, start, end, step] = boundsOf(call);
  return viewOfSelf(call, slice(self(call), axis, start, end, step));
}

Tensor replaceSliced(Call& call, Tensor part) {
  const Tensor x = self(call);
  const auto [axis, start, end, step] = boundsOf(call);
  const Size first = clampBound(start, x.size(axis));
  if (step == 1) return replaceSlice(x, axis, first, part);
  const Tensor rows = (arange(part.size(axis)) * step) + first;
  return scatterElements(x, axis, expand(alongAxis(rows, axis, x.rank()), part.shape()), part);
}

Size wrapped(Call& call, std::string_view argument) {
  return wrapIndex(call.size(argument), self(call).size(call.integer("dim")));
}

Tensor selectView(Call& call) {
  return select(self(call), call.integer("dim"), call.size("index"));
}

Tensor replaceSelected(Call& call, Tensor part) {
  const int64_t axis = call.axis("dim", self(call).rank());
  return replaceSlice(self(call), axis, wrapped(call, "index"), unsqueeze(part, {axis}));
}

Tensor narrowView(Call& call) {
  return viewOfSelf(
      call, narrow(self(call), call.integer("dim"), wrapped(call, "start"), call.size("length")));
}

Tensor replaceNarrowed(Call& call, Tensor part) {
  return replaceSlice(self(call), call.integer("dim"), wrapped(call, "start"), part);
}

Symbolic replacingWithSource(WriteBack replace) {
  return [replace = std::move(replace)](Call& call) {
    return replace(call, cast(call.tensor("src"), self(call).dtype()));
  };
}

Tensor unfold(Call& call) {
  const Tensor x = self(call);
  const int64_t axis = call.axis("dimension", x.rank());
  const Size width = call.size("size");
  const Size step = call.size("step");
  if (x.rank() == 0) return narrow(flatten(x), 0, 0, width);
  const Size count = max(floorDiv(x.size(axis) - width, step) + 1, 0);
  const Tensor windows = width == step
                             ? unflatten(narrow(x, axis, 0, count * width), axis, {count, width})
                             : take(x, axis, unsqueeze(arange(count) * step, {1}) + arange(width));
  return moveAxis(windows, axis + 1, -1);
}

}  // namespace

void addSlices(Registry& rules) {
  const std::vector<FormAdapter> picking = {complex::linear(), quantized::onIntegers(),
                                            jagged::picking()};
  addViewAndCopy(rules, "aten::slice", sliceView, picking).aliases(Aliasing::View, replaceSliced);
  addViewAndCopy(rules, "aten::select", selectView, picking)
      .aliases(Aliasing::View, replaceSelected);
  addViewAndCopy(rules, "aten::narrow", narrowView, picking)
      .aliases(Aliasing::View, replaceNarrowed);
  addViewAndCopy(rules, "aten::unfold", unfold,
                 {complex::linear(), quantized::onIntegers(), jagged::alongAxes()})
      .aliases(Aliasing::ReorderedView);
  rules.add("aten::slice_scatter", replacingWithSource(replaceSliced))
      .takes({complex::linear("src")});
  rules.add("aten::select_scatter", replacingWithSource(replaceSelected))
      .takes({complex::linear("src")});
}

}  // namespace jit2onnx
