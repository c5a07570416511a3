#pragma once

// All that the walk knows of particular layers of torch.nn.

#include <unordered_map>

#include "passes/program/flow.h"

namespace torch::jit {
struct Graph;
struct Node;
}  // namespace torch::jit

namespace jit2onnx {

/// nn.MultiheadAttention asks whether its input is nested only to raise, as PyTorch's own nested
/// tensors cannot take its general path. Jagged ones here can.
bool isMultiheadAttentionCheck(const torch::jit::Node& node);

/// `nn.TransformerEncoder` goes on with a nested tensor if its padding mask is left-aligned, and
/// with a dense one if not. No join can hold both, so a function that asks is walked once for each
/// answer.
class MaskAlignment {
 public:
  MaskAlignment(Memory& memory, Flow& flow) : memory_(memory), flow_(flow) {}

  /// `walk` walks the body of `graph`.
  Values walkCall(torch::jit::Graph& graph, const Flow::Side& walk);
  /// The result of the operator `name`, given what the present walk assumes.
  Value answer(const std::string& name, const Value& result) const;

 private:
  std::optional<Scalar> findQuestion(const Flow::Side& walk);

  Memory& memory_;
  Flow& flow_;
  std::unordered_map<const torch::jit::Graph*, bool> asks_;
  bool searching_ = false;
  std::vector<std::pair<Scalar, bool>> assumed_;
};

}  // namespace jit2onnx
