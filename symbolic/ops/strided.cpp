// Operators that address a tensor's storage. These rules take `self` to be contiguous and to fill
// its storage; passes/program/aliasing.cpp sees to that, or answers in their place.

#include "symbolic/forms/forms.h"
#include "symbolic/ops/shared/views.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor self(Call& call) { return call.tensor("self"); }

Tensor addressed(Call& call) {
  const Shape sizes = call.sizes("size");
  const Shape strides = call.sizes("stride");
  if (sizes.size() != strides.size()) throw ModelRaises("each axis needs a size and a stride");
  Tensor positions = toTensor(call.has("storage_offset") ? call.size("storage_offset") : 0);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    positions = unsqueeze(positions, {-1}) + (arange(sizes[axis]) * strides[axis]);
  }
  return positions;
}

Tensor asStrided(Call& call) { return take(flatten(self(call)), 0, addressed(call)); }

Tensor asStridedScatter(Call& call) {
  const Tensor x = self(call);
  return scatterFlat(x, addressed(call), cast(call.tensor("src"), x.dtype()));
}

Value stride(Call& call) {
  const Tensor x = self(call);
  Shape strides(x.rank(), 1);
  for (int64_t axis = x.rank(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * max(x.size(axis), 1);
  }
  if (!call.has("dim")) return strides;
  if (x.rank() == 0) throw ModelRaises("a 0-d tensor has no strides");
  return strides[call.axis("dim", x.rank())];
}

}  // namespace

void addStrided(Registry& rules) {
  const auto add = [&](const char* name, Symbolic symbolic) -> Rule& {
    return rules.add(name, std::move(symbolic)).seesStorage();
  };
  add("aten::as_strided", asStrided)
      .aliases(Aliasing::ReorderedView)
      .takes({quantized::onIntegers()});
  add("aten::as_strided_copy", copying(asStrided)).contiguous();
  add("aten::as_strided_scatter", asStridedScatter);
  for (const char* name : {"aten::stride", "aten::sym_stride"}) {
    add(name, stride).readsTypeOf({"self"}).takes({quantized::onIntegers()});
  }
  add("aten::storage_offset", [](Call&) { return 0; })
      .readsTypeOf({"self"})
      .takes({quantized::onIntegers()});
  add("aten::is_contiguous", [](Call&) { return true; })
      .readsTypeOf({"self"})
      .takes({quantized::onIntegers()});
}

}  // namespace jit2onnx
