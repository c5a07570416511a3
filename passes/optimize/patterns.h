#pragma once

// What the fusions share, to see through the ways in which one thing can be written.

#include <optional>
#include <string_view>

#include "symbolic/ir/graph.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/names.h"

namespace jit2onnx {

/// `x` before the Identity nodes that only say more of its shape.
Tensor original(Tensor x);
inline bool areSame(Tensor a, Tensor b) { return original(a).is(original(b)); }
/// Whether one node alone reads `x`, under this name or its original one.
inline bool isPrivate(Tensor x, const Rewriter& rewriter) {
  return rewriter.isUsedOnce(x) && rewriter.isUsedOnce(original(x));
}
/// The node that computes `x` at run time, if it is a `type` node.
const Node* computedBy(Tensor x, std::string_view type);

/// The value of a constant with one element.
std::optional<double> numberIn(Tensor x);

/// The operands of a `type` node in both orders. Empty if `x` is computed otherwise.
std::vector<std::pair<Tensor, Tensor>> eitherOrder(Tensor x, std::string_view type);

struct Scaled {
  Tensor operand;
  double factor;
};
/// For a product with a number, or a quotient by one.
std::optional<Scaled> asScaled(Tensor x);

/// How many of the last axes a Reduce node runs over. 0 if it runs over others.
int64_t lastAxesOf(const Node& reduction);
/// For a Where that gives zeros in place of a product with nothing to sum, the length of that sum.
std::optional<Size> guardedLength(const Node& choice);

/// Fusions take only float32. A half type would round at other places, and the operators' own
/// constants are too coarse for float64.
bool isFusible(const Node& node);

}  // namespace jit2onnx
