#pragma once

#include <torch/csrc/jit/api/module.h>

#include <deque>
#include <unordered_map>

#include "jit2onnx/errors.h"
#include "passes/report/findings.h"

namespace jit2onnx::checking {

/// What a call of a method runs, hooks and autocast included, as one graph that remembers where
/// each node came from. Unlike LibTorch's `Inline`, it neither optimizes the callees nor caches
/// anything in them.
class InlinedGraph {
 public:
  explicit InlinedGraph(const torch::jit::Method& method);

  const std::shared_ptr<torch::jit::Graph>& graph() const { return graph_; }
  /// Every node, those in blocks included, in the order of the source.
  std::vector<torch::jit::Node*> nodes() const;
  /// The node's operator, module path and source line.
  Problem describe(const torch::jit::Node& node, const std::string& reason) const;
  /// Makes a node that was added on behalf of another be described as that one.
  void attribute(const torch::jit::Node& added, const torch::jit::Node& origin);

 private:
  void expand(torch::jit::Node* first, torch::jit::Node* end, const Frame& frame);
  void expandCall(torch::jit::Node& call, const Frame& frame);

  std::shared_ptr<torch::jit::Graph> graph_;
  /// Holds a stand-in for each call that was replaced.
  std::shared_ptr<torch::jit::Graph> calls_;
  std::deque<Frame> frames_;
  std::unordered_map<const torch::jit::Node*, Site> sites_;
};

}  // namespace jit2onnx::checking
