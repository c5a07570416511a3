#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>

namespace torch::jit {
struct Node;
}

namespace jit2onnx::checking {

/// Whether the node has arguments on which the promise leaves its result open.
bool mayBeOpen(const torch::jit::Node& node);

/// Why `got` is as good a result of such a node as PyTorch's `wanted`, if it is. The text starts
/// with "a tie" or with "outside the promise".
std::optional<std::string> whyOpen(const torch::jit::Node& node,
                                   const std::vector<c10::IValue>& arguments, const at::Tensor& got,
                                   const at::Tensor& wanted, bool nanGuards);

}  // namespace jit2onnx::checking
