#include "symbolic/ops/shared/pointwise.h"

#include "symbolic/rule.h"
#include "symbolic/support/names.h"

namespace jit2onnx {

std::vector<std::string> atenNames(std::string_view names) {
  std::vector<std::string> qualified;
  for (const std::string_view name : splitAt(names, ' ')) {
    qualified.push_back(std::string("aten::").append(name));
  }
  return qualified;
}

RuleGroup addPointwise(Registry& rules, std::string_view names, const Symbolic& symbolic,
                       const std::vector<std::string>& promoted) {
  RuleGroup group;
  for (const std::string& name : atenNames(names)) {
    group.add(
        rules.add(name, symbolic).promote(promoted).pointwise().takes({jagged::elementwise()}));
  }
  return group;
}

RuleGroup addFloatingUnary(Registry& rules, std::string_view names, const UnaryFunction& function) {
  return addPointwise(rules, names, [function](Call& call) {
    const Tensor x = call.value(0).tensor();
    const DType dtype = floatingType(x.dtype());
    return cast(function(cast(x, mathType(dtype))), dtype);
  });
}

RuleGroup addFloatingBinary(Registry& rules, std::string_view names,
                            const BinaryFunction& function) {
  return addPointwise(rules, names, [function](Call& call) {
    const DType dtype = floatingType(commonType({call.value(0), call.value(1)}));
    const Tensor a = inMathType(asTensor(call.value(0), dtype));
    const Tensor b = inMathType(asTensor(call.value(1), dtype));
    return cast(function(a, b), dtype);
  });
}

}  // namespace jit2onnx
