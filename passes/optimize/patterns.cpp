#include "passes/optimize/patterns.h"

#include "symbolic/emit/sizes.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {

Tensor original(Tensor x) {
  while (const Node* copy = producerIf(x, "Identity")) {
    if (!copy->inputs[0].hasRank()) break;
    x = copy->inputs[0];
  }
  return x;
}

const Node* computedBy(Tensor x, std::string_view type) {
  const Node* node = x.isConstant() ? nullptr : producerIf(original(x), type);
  const auto hasRank = [](Tensor input) { return !input || input.hasRank(); };
  return node != nullptr && std::ranges::all_of(node->inputs, hasRank) ? node : nullptr;
}

std::optional<double> numberIn(Tensor x) {
  if (!x.isConstant() || x.numel() != 1) return std::nullopt;
  return knownReals(x)[0];
}

std::vector<std::pair<Tensor, Tensor>> eitherOrder(Tensor x, std::string_view type) {
  const Node* node = computedBy(x, type);
  if (node == nullptr) return {};
  return {{node->inputs[0], node->inputs[1]}, {node->inputs[1], node->inputs[0]}};
}

std::optional<Scaled> asScaled(Tensor x) {
  for (const auto& [operand, other] : eitherOrder(x, "Mul")) {
    const std::optional<double> factor = numberIn(other);
    if (factor && operand.rank() == x.rank()) return Scaled{operand, *factor};
  }
  const Node* quotient = computedBy(x, "Div");
  if (quotient == nullptr || quotient->inputs[0].rank() != x.rank()) return std::nullopt;
  const std::optional<double> divisor = numberIn(quotient->inputs[1]);
  if (!divisor || *divisor == 0) return std::nullopt;
  return Scaled{quotient->inputs[0], 1 / *divisor};
}

int64_t lastAxesOf(const Node& reduction) {
  const int64_t rank = reduction.inputs[0].rank();
  Ints axes;
  if (const auto* listed = reduction.find<Ints>("axes")) axes = *listed;
  if (reduction.inputs.size() > 1 && reduction.inputs[1].isConstant())
    axes = knownIntegers(reduction.inputs[1]);
  const auto isLate = [&](int64_t axis) { return wrapAxis(axis, rank) >= rank - std::ssize(axes); };
  return std::ranges::all_of(axes, isLate) ? std::ssize(axes) : 0;
}

std::optional<Size> guardedLength(const Node& choice) {
  const Node* test = computedBy(choice.inputs[0], "Less");
  const bool guards = test != nullptr && numberIn(test->inputs[0]) == 0 &&
                      numberIn(choice.inputs[2]) == 0 &&
                      choice.inputs[1].shape() == choice.outputs[0].shape();
  return guards ? heldSize(test->inputs[1]) : std::nullopt;
}

bool isFusible(const Node& node) {
  if (node.outputs.size() != 1) return false;
  const Tensor result = node.outputs[0];
  return result.dtype() == DType::Float32 && !result.isSequence() && !result.isConstant() &&
         result.hasRank() && result.rank() > 0 && result.numel() != 0;
}

}  // namespace jit2onnx
