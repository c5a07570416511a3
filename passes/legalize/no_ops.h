#pragma once

// A runtime drops the nodes that change nothing before it looks for patterns to fuse, so a fence
// must see the graph without them.

#include "symbolic/ir/rewriter.h"

namespace jit2onnx {

/// Whether `x` is a constant or a weight whose one element is `value`.
bool isNumber(Tensor x, double value);
/// The value that `x` is a copy or a cast of.
Tensor pastNoOps(Tensor x);
/// The node that made that value, if it is a `type` node.
const Node* originIf(Tensor x, std::string_view type);
/// The `type` nodes that read `x`, or a copy or a cast of it.
std::vector<const Node*> readersPastNoOps(const Rewriter& rewriter, Tensor x,
                                          std::string_view type);
/// The operand of a binary node that is not `x`, nor a copy or a cast of it.
Tensor otherOperand(const Node& node, Tensor x);

}  // namespace jit2onnx
