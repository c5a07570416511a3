#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// ONNX Runtime's ReLU-like kernels may turn NaN into a number.
Tensor keepingNaN(Tensor x, Tensor y) {
  return nanGuards() && isFloating(x.dtype()) ? where(isNaN(x), x, y) : y;
}

Tensor relu(Call& call) {
  const Tensor x = call.tensor("self");
  return keepingNaN(x, supports("Relu", x.dtype()) ? op("Relu", {x}) : maximum(x, 0));
}

Tensor hardSigmoid(Tensor x) { return op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}); }

Tensor geluFromErf(Call& call) {
  const Tensor x = call.tensor("self");
  if (call.text("approximate") == "tanh") {
    const Tensor inner = (x + (pow(x, 3) * 0.044715)) * std::sqrt(2 / std::numbers::pi);
    return x * 0.5 * (op("Tanh", {inner}) + 1);
  }
  return gelu(x);
}

Tensor geluNative(Call& call) {
  return op("Gelu", {call.tensor("self")}, {{"approximate", call.text("approximate")}});
}

Tensor softplus(Call& call) {
  const Tensor x = call.tensor("self");
  const Scalar beta = call.scalar("beta");
  return where(x * beta > call.scalar("threshold"), x, op("Softplus", {x * beta}) / beta);
}

Symbolic normalizedExponential(const char* type) {
  return [=](Call& call) {
    const Tensor x = call.tensor("self");
    return softmax(cast(x, call.dtypeOr(x.dtype())), call.integer("dim"), type);
  };
}

}  // namespace

void addActivations(Registry& rules) {
  rules.add("aten::relu", relu).pointwise();
  rules.add("aten::gelu", geluFromErf).pointwise();
  rules.add("aten::gelu", geluNative).pointwise().since(20);
  rules.add("aten::softplus", softplus).pointwise();
  rules
      .add("aten::silu",
           [](Call& call) { return call.tensor("self") * op("Sigmoid", {call.tensor("self")}); })
      .pointwise();
  rules
      .add("aten::hardsigmoid",
           [](Call& call) {
             return keepingNaN(call.tensor("self"), hardSigmoid(call.tensor("self")));
           })
      .pointwise();
  rules
      .add("aten::hardswish",
           [](Call& call) { return call.tensor("self") * hardSigmoid(call.tensor("self")); })
      .pointwise();
  rules.add("aten::hardswish", [](Call& call) { return op("HardSwish", {call.tensor("self")}); })
      .pointwise()
      .since(14);
  rules.add("aten::softmax", normalizedExponential("Softmax")).contiguous();
  rules.add("aten::log_softmax", normalizedExponential("LogSoftmax")).contiguous();
}

}  // namespace jit2onnx
