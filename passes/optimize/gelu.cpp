#include "passes/optimize/gelu.h"

#include <cmath>
#include <map>
#include <numbers>

#include "passes/optimize/patterns.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/any_node.h"
#include "symbolic/ir/rewriter.h"

namespace jit2onnx {
namespace {

/// No spelling of GELU nests deeper, inside the gate or around it.
constexpr int kDeepest = 6;

/// Coefficients by the powers of `x` and of the gate. Empty for what is no such polynomial.
using Terms = std::map<std::pair<int, int>, double>;

Terms productOf(const Terms& a, const Terms& b) {
  Terms terms;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b)
      terms[{left.first + right.first, left.second + right.second}] += first * second;
  }
  return terms;
}

Terms expanded(Tensor value, Tensor x, Tensor gate, int depth = kDeepest) {
  if (areSame(value, x)) return {{{1, 0}, 1}};
  if (gate && areSame(value, gate)) return {{{0, 1}, 1}};
  if (const std::optional<double> number = numberIn(value)) return {{{0, 0}, *number}};
  if (depth == 0) return {};
  const auto inner = [&](Tensor operand) { return expanded(operand, x, gate, depth - 1); };
  if (const std::optional<Scaled> scaled = asScaled(value))
    return productOf(inner(scaled->operand), {{{0, 0}, scaled->factor}});
  if (const Node* product = computedBy(value, "Mul"))
    return productOf(inner(product->inputs[0]), inner(product->inputs[1]));
  if (const Node* power = computedBy(value, "Pow")) {
    const std::optional<double> exponent = numberIn(power->inputs[1]);
    if (exponent != 2 && exponent != 3) return {};
    const Terms base = inner(power->inputs[0]);
    return exponent == 2 ? productOf(base, base) : productOf(productOf(base, base), base);
  }
  const Node* sum = computedBy(value, "Add");
  Terms terms = sum == nullptr ? Terms() : inner(sum->inputs[0]);
  const Terms more = terms.empty() ? Terms() : inner(sum->inputs[1]);
  for (const auto& [powers, coefficient] : more) terms[powers] += coefficient;
  return more.empty() ? more : terms;
}

/// As closely as constants of seven digits allow.
bool agree(const Terms& a, const Terms& b) {
  return std::ranges::equal(a, b, [](const auto& given, const auto& wanted) {
    return given.first == wanted.first && std::abs((given.second / wanted.second) - 1) < 5e-7;
  });
}

/// `value`, and what it is a polynomial of.
void addOperands(Tensor value, Tensors& found, int depth = kDeepest) {
  const auto isKnown = [&](Tensor x) { return x.is(value); };
  if (value.isConstant() || std::ranges::any_of(found, isKnown)) return;
  found.push_back(value);
  for (const char* type : {"Add", "Div", "Mul", "Pow"}) {
    const Node* node = depth == 0 ? nullptr : computedBy(value, type);
    if (node == nullptr) continue;
    for (const Tensor& input : node->inputs) addOperands(input, found, depth - 1);
  }
}

/// An Erf may be guarded, so that it passes NaN on. GELU's product with `x` does that anyway.
const Node* gateAt(Tensor value) {
  if (const Node* guard = computedBy(value, "Where")) {
    const Node* test = computedBy(guard->inputs[0], "IsNaN");
    const Node* erf = computedBy(guard->inputs[2], "Erf");
    const bool isGuard = test != nullptr && erf != nullptr && test->inputs[0].is(erf->inputs[0]);
    return isGuard && guard->inputs[1].is(erf->inputs[0]) ? erf : nullptr;
  }
  const Node* erf = computedBy(value, "Erf");
  return erf != nullptr ? erf : computedBy(value, "Tanh");
}

Tensor geluAt(Tensor result) {
  static const double kSlope = std::sqrt(2 / std::numbers::pi);
  static const Terms kUnderErf = {{{1, 0}, 1 / std::numbers::sqrt2}};
  static const Terms kUnderTanh = {{{1, 0}, kSlope}, {{3, 0}, kSlope * 0.044715}};
  static const Terms kWhole = {{{1, 0}, 0.5}, {{1, 1}, 0.5}};
  Tensors operands;
  addOperands(result, operands, 4);
  for (const Tensor& gate : operands) {
    const Node* function = gateAt(gate);
    if (function == nullptr) continue;
    const bool isExact = function->type == "Erf";
    for (const Tensor& x : operands) {
      if (x.shape() == result.shape() && agree(expanded(result, x, gate), kWhole) &&
          agree(expanded(function->inputs[0], x, {}), isExact ? kUnderErf : kUnderTanh)) {
        return op("Gelu", {x}, {{"approximate", std::string(isExact ? "none" : "tanh")}});
      }
    }
  }
  return {};
}

}  // namespace

void fuseGelus(Draft& graph) {
  if (!supportsAsItIs("Gelu", DType::Float32) || !hasAnyNode(*graph.main, NameSet("Erf Tanh")))
    return;
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (!isFusible(node)) return;
    if (const Tensor fused = geluAt(node.outputs[0])) rewriter.replaceOutput(0, fused);
  });
}

}  // namespace jit2onnx
