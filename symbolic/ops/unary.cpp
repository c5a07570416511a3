#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

template <typename Function>
Symbolic onSelf(Function function) {
  return [=](Call& call) { return function(call.tensor("self")); };
}

}  // namespace

void addUnary(Registry& rules) {
  const auto addExact = [&](const std::string& name, auto function) {
    rules.add("aten::" + name, onSelf(function)).pointwise();
  };
  const auto addFloating = [&](const std::string& name, auto function) {
    rules.add("aten::" + name, onSelf(function)).promoteToFloat({"self"}).pointwise();
  };
  addExact("neg", [](Tensor x) { return -x; });
  addExact("abs", [](Tensor x) { return abs(x); });
  addExact("floor", [](Tensor x) { return floor(x); });
  addExact("ceil", [](Tensor x) { return ceil(x); });
  addExact("round", [](Tensor x) { return round(x); });
  addExact("logical_not", [](Tensor x) { return ~cast(x, DType::Bool); });
  addExact("bitwise_not", [](Tensor x) { return x.dtype() == DType::Bool ? ~x : -1 - x; });
  for (const auto& [name, type] : {std::pair("sqrt", "Sqrt"),
                                   {"exp", "Exp"},
                                   {"log", "Log"},
                                   {"sin", "Sin"},
                                   {"cos", "Cos"},
                                   {"tanh", "Tanh"},
                                   {"sigmoid", "Sigmoid"},
                                   {"erf", "Erf"},
                                   {"reciprocal", "Reciprocal"}}) {
    addFloating(name, [type](Tensor x) { return op(type, {x}); });
  }
  addFloating("rsqrt", [](Tensor x) { return op("Reciprocal", {sqrt(x)}); });
  addFloating("log2", [](Tensor x) { return log(x) / std::numbers::ln2; });
  addFloating("log10", [](Tensor x) { return log(x) / std::numbers::ln10; });
}

}  // namespace jit2onnx
