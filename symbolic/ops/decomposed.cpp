// Operators that only a program's run_decompositions() brings out.

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// What is left of `bilinear`: a sum over the product of three tensors, each given further axes.
Tensor trilinear(Call& call) {
  call.ignore({"unroll_dim"});
  const auto factor = [&](int number) {
    return unsqueeze(call.tensor(message("i", number)), call.integers(message("expand", number)));
  };
  const Tensor product = factor(1) * factor(2) * factor(3);
  const Ints axes = call.integers("sumdim");
  return axes.empty() ? product : sum(product, axes);
}

}  // namespace

void addDecomposed(Registry& rules) { rules.add("aten::_trilinear", trilinear); }

}  // namespace jit2onnx
