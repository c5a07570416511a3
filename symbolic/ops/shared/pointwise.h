#pragma once

// Registers pointwise operators. `names` lists an operator's aliases, without the "aten::" and with
// spaces between them.

#include <functional>
#include <string_view>

#include "symbolic/algorithms/pointwise.h"  // IWYU pragma: export
#include "symbolic/forms/forms.h"           // IWYU pragma: export

namespace jit2onnx {

using UnaryFunction = std::function<Tensor(Tensor)>;
using BinaryFunction = std::function<Tensor(Tensor, Tensor)>;

/// Several rules that are tagged as one.
class RuleGroup {
 public:
  void add(Rule& rule) { rules_.push_back(&rule); }
  void takes(const std::vector<FormAdapter>& adapters) const {
    for (Rule* rule : rules_) rule->takes(adapters);
  }

 private:
  std::vector<Rule*> rules_;
};

/// "aten::a" and "aten::b", for "a b".
std::vector<std::string> atenNames(std::string_view names);

/// Each element of the result must come from the elements at its own place, after broadcasting:
/// that is how the rule takes jagged tensors. The `promoted` arguments arrive as tensors of their
/// common dtype.
RuleGroup addPointwise(Registry& rules, std::string_view names, const Symbolic& symbolic,
                       const std::vector<std::string>& promoted = {});

/// Functions of the leading arguments whose result is floating, even for integers. They get, and
/// must give, float32 or float64: half types are rounded once at the end, as in PyTorch.
RuleGroup addFloatingUnary(Registry& rules, std::string_view names, const UnaryFunction& function);
RuleGroup addFloatingBinary(Registry& rules, std::string_view names,
                            const BinaryFunction& function);

}  // namespace jit2onnx
