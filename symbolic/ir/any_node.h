#pragma once

#include "symbolic/ir/graph.h"
#include "symbolic/support/names.h"

namespace jit2onnx {

/// Whether any node, live or not, has one of these types. It costs far less than a Rewriter, so a
/// pass asks it first.
bool hasAnyNode(const Block& block, const NameSet& types);

}  // namespace jit2onnx
