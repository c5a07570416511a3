#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Value topK(Tensor x, int64_t axis, Size count, bool largest) {
  if (x.rank() == 0) return tuple({x, toTensor(Size(0))});
  needOpset(11, "sorting");
  Shape shape = x.shape();
  shape[axis] = count;
  const TensorType::Dims dims(shape.begin(), shape.end());
  const Tensors found = multiOp("TopK", {x, toTensor(Shape{count})},
                                {{"axis", axis}, {"largest", largest}}, 2, {dims, dims});
  return tuple({found[0], found[1]});
}

Value topk(Call& call) {
  call.ignore({"sorted"});
  const Tensor x = call.tensor("self");
  return topK(x, call.axis("dim", x.rank()), call.size("k"), call.flag("largest"));
}

Value sort(Call& call) {
  call.ignore({"stable"});  // TopK always is.
  const Tensor x = call.tensor("self");
  const int64_t axis = call.axis("dim", x.rank());
  return topK(x, axis, x.rank() == 0 ? 1 : x.size(axis), call.flag("descending"));
}

}  // namespace

void addSorting(Registry& rules) {
  rules.add("aten::topk", topk);
  rules.add("aten::sort", sort);
}

}  // namespace jit2onnx
