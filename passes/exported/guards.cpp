#include "passes/exported/guards.h"

#include <algorithm>
#include <array>
#include <set>

namespace jit2onnx::exported {
namespace {

/// PyTorch gives every free size this bound, and enforces none as low.
constexpr int64_t kDefaultLowest = 2;

Expression conditionOn(const Inputs::FreeSize& size, const Expression& derived, size_t index) {
  const Expression variable = Expression::variable(index);
  const Expression line =
      *substituted(size.symbolic, [](const Expression&) { return Expression::variable(0); });
  const double step = evaluate(line, Point{1}) - evaluate(line, Point{0});
  const bool isMultiple = step > 1 && step < INT32_MAX;
  if (!mentions(derived, index) || !isMultiple) return Expression::call("eq", {variable, derived});
  // It is `a*s + b`, and no other input says what `s` is.
  const auto modulus = static_cast<int64_t>(step);
  return Expression::call("eq", {Expression::call("mod", {variable, Expression::of(modulus)}),
                                 Expression::of(size.example % modulus)});
}

/// Guards may be left to run time, and then they are assertions in the graph.
std::vector<std::string> assertionsIn(const Graph& graph) {
  std::vector<std::string> assertions;
  for (const Node& node : graph.nodes) {
    if (node.target != "torch.ops.aten._assert_scalar.default" || node.inputs.empty()) continue;
    const auto found = graph.numbers.find(node.inputs[0].second.text);
    if (found != graph.numbers.end()) assertions.push_back(found->second.expression);
  }
  return assertions;
}

bool slidesWindows(const Node& node) {
  const auto has = [&](const char* word) { return node.target.find(word) != std::string::npos; };
  static constexpr std::array kWords = {".conv1d",     ".conv2d",   ".conv3d",
                                        "convolution", ".avg_pool", ".max_pool"};
  return node.target.starts_with("torch.ops.aten.") && std::ranges::any_of(kWords, has);
}

}  // namespace

bool isPlain(const Expression& condition) {
  return std::ranges::all_of(condition.operands,
                             [](const Expression& side) { return side.operands.empty(); });
}

Guards::Guards(const Description& program, const Inputs& inputs) {
  const Point example = inputs.example();
  const std::vector<std::string> labels = inputs.labels(inputs.specs());
  const auto read = [&](const std::string& text) {
    const std::optional<Expression> parsed = parseExpression(text);
    return parsed ? inputs.resolved(*parsed) : std::nullopt;
  };
  std::set<std::string> seen;
  const auto add = [&](const Expression& condition) {
    const auto& sides = condition.operands;
    const bool isTrivial =
        condition.calls("eq") && spelled(sides[0], labels) == spelled(sides[1], labels);
    if (!isTrivial && seen.insert(spelled(condition, labels)).second)
      conditions.push_back(condition);
  };

  for (const std::string& text : program.guards) {
    const std::optional<Expression> guard = read(text);
    // The example passes every guard, so one that it fails has been misread.
    if (guard && evaluate(*guard, example) == 1) {
      add(*guard);
    } else {
      unread.push_back(text);
    }
  }
  std::ranges::stable_partition(conditions, isPlain);
  for (const std::string& text : assertionsIn(program.graph)) {
    const std::optional<Expression> assertion = read(text);
    if (assertion && evaluate(*assertion, example) == 1) add(*assertion);
  }
  for (size_t i = 0; i < inputs.freeSizes().size(); ++i) {
    const Inputs::FreeSize& size = inputs.freeSizes()[i];
    if (size.derived) add(conditionOn(size, *size.derived, i));
  }
  for (const auto& [text, range] : program.ranges) {
    const std::optional<Expression> size = read(text);
    if (size && range.lowest > kDefaultLowest)
      add(Expression::call("ge", {*size, Expression::of(*range.lowest)}));
    if (size && range.highest) add(Expression::call("le", {*size, Expression::of(*range.highest)}));
  }

  if (conditions.empty()) return;
  std::set<std::string> sizes;
  std::set<std::string> counts;
  for (const auto& [name, tensor] : program.graph.tensors) {
    for (const SymbolicInt& size : tensor.sizes) sizes.insert(size.expression);
  }
  for (const Node& node : program.graph.nodes) {
    if (!slidesWindows(node) || node.outputs.empty()) continue;
    const auto result = program.graph.tensors.find(node.outputs[0].text);
    if (result == program.graph.tensors.end()) continue;
    for (const SymbolicInt& size : result->second.sizes) counts.insert(size.expression);
  }
  for (const std::string& text : sizes) {
    const std::optional<Expression> size = read(text);
    if (size) innerSizes.push_back(*size);
    if (size && counts.contains(text)) windowCounts.push_back(*size);
  }
  // A guard may speak of such a size in terms of an input that is derived from it.
  for (size_t i = 0; i < inputs.freeSizes().size(); ++i) {
    const Inputs::FreeSize& size = inputs.freeSizes()[i];
    if (!size.derived || !size.symbolic.calls("add")) continue;
    const Expression& offset = size.symbolic.operands[1];
    if (offset.kind == Expression::Kind::Integer)
      innerSizes.push_back(Expression::call("sub", {Expression::variable(i), offset}));
  }
}

}  // namespace jit2onnx::exported
