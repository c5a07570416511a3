#pragma once

#include <ATen/core/stack.h>

namespace torch::jit {
struct Node;
}

namespace jit2onnx {

/// Refuses a call on known arguments whose result would be too large to compute at export time.
void checkFoldSize(torch::jit::Node& node, const torch::jit::Stack& arguments);

}  // namespace jit2onnx
