#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor padConstant(Call& call) {
  require(!call.has("mode") || call.text("mode") == "constant",
          "only constant padding is supported");
  const Tensor x = call.tensor("self");
  const Shape amounts = call.sizes("pad");
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (size_t i = 0; i < amounts.size() / 2; ++i) {
    before[before.size() - 1 - i] = amounts[2 * i];
    after[after.size() - 1 - i] = amounts[(2 * i) + 1];
  }
  return pad(x, before, after, call.has("value") ? call.scalar("value") : 0);
}

}  // namespace

void addPadding(Registry& rules) {
  rules.add("aten::pad", padConstant).pointwise();
  rules.add("aten::constant_pad_nd", padConstant).pointwise();
}

}  // namespace jit2onnx
