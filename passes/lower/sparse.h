#pragma once

// Sparse matrices never reach ONNX. The walk keeps their entries, and a product gathers and
// scatters rows, so neither the file nor a call grows with the square of a graph's size.

#include "passes/lower/aten.h"

namespace jit2onnx {

/// Whether the operator makes sparse matrices, or converts when it is given one.
bool convertsOnSparse(const torch::jit::Node& node);

/// The node's results, if it makes or takes a sparse matrix. Refuses what it cannot do with one.
std::optional<Values> sparseOperator(const torch::jit::Node& node, const Values& inputs,
                                     const Aten& aten);

}  // namespace jit2onnx
