#pragma once

// A draft in ONNX's own text syntax, which ONNX's parser reads back. Values are numbered in the
// order in which they appear, so equal graphs give equal text. Only a long constant is cut short.

#include <string>

#include "symbolic/ir/draft.h"

namespace jit2onnx {

/// The live part of the graph.
std::string textOf(const Draft& graph);
/// One line with the types of the node's values, and without its blocks.
std::string textOf(const Node& node);

}  // namespace jit2onnx
