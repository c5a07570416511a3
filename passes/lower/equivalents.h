#pragma once

// Operators that are only a faster way to run ordinary ones: those that `optimize_for_inference`
// and `optimize_for_mobile` put in their place, and the `_foreach` family.

#include "passes/lower/aten.h"

namespace jit2onnx {

/// Whether the operator is of one of those families. Its arguments decide whether it converts.
bool mayHaveEquivalent(const torch::jit::Node& node);

/// The node's results, by way of those ordinary operators. Nothing if it is no such node.
std::optional<Values> equivalentOf(const torch::jit::Node& node, const Values& inputs,
                                   const Aten& aten);

}  // namespace jit2onnx
