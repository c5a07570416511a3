#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor addmm(Call& call) {
  const Tensor bias = call.tensor("self");
  const Tensor a = call.tensor("mat1");
  const Tensor b = call.tensor("mat2");
  const Scalar alpha = call.scalar("alpha");
  const Scalar beta = call.scalar("beta");
  if (beta.is(0)) return matmul(a, b) * alpha;  // The bias is then ignored, NaN included.
  if (alpha.is(1) && beta.is(1) && isFloating(a.dtype()) && provablyPositive(a.size(1)))
    return op("Gemm", {a, b, bias});
  return (matmul(a, b) * alpha) + (bias * beta);
}

}  // namespace

void addProducts(Registry& rules) {
  for (const char* name : {"aten::matmul", "aten::mm", "aten::bmm"}) {
    rules
        .add(name,
             [](Call& call) { return matmul(call.value(0).tensor(), call.value(1).tensor()); })
        .pointwise();
  }
  rules
      .add("aten::linear",
           [](Call& call) {
             return linear(call.tensor("input"), call.tensor("weight"),
                           call.optionalTensor("bias"));
           })
      .pointwise();
  rules.add("aten::addmm", addmm).pointwise();
}

}  // namespace jit2onnx
