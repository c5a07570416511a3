#pragma once

#include <functional>

#include "symbolic/ir/draft.h"
#include "symbolic/ir/uses.h"

namespace jit2onnx {

/// How a pass changes a draft. It goes through the nodes once, and at each may emit new nodes, with
/// `op()` and the vocabulary of rules, and put their results in the place of equal values. A node
/// that nothing reads any more is no longer part of the graph.
///
/// Every edit is checked, and one that would break the graph is an InternalFault.
class Rewriter {
 public:
  explicit Rewriter(Draft& graph) : graph_(graph), uses_(graph.interface) {}

  /// Visits the live nodes in order, each after those of its own blocks. While `visit` runs, new
  /// nodes go just before the visited one and take its module path. They are not visited.
  void forEachNode(const std::function<void(const Node&)>& visit);

  const std::vector<Use>& usesOf(Tensor tensor) const { return uses_.of(tensor); }
  bool isUsedOnce(Tensor tensor) const { return usesOf(tensor).size() == 1; }

  /// Makes all that reads this output of the visited node read `fresh`.
  void replaceOutput(size_t position, Tensor fresh);
  /// Makes the visited node alone read `fresh`.
  void replaceInput(size_t position, Tensor fresh);

 private:
  void sweep(Block& block, const std::function<void(const Node&)>& visit);
  Node& visited() const;
  void redirect(Tensor old, const std::vector<Use>& uses, Tensor fresh);

  Draft& graph_;
  Uses uses_;
  Node* visited_ = nullptr;
};

}  // namespace jit2onnx
