#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "symbolic/ir/graph.h"
#include "symbolic/ir/interface.h"

namespace jit2onnx {

/// Finds what some values of the draft graph depend on. Each output of an If or a Loop counts on
/// its own, so that bookkeeping for aliases costs nothing unless it is used. A stored constant
/// depends on nothing.
class Liveness {
 public:
  /// Told once of each operand that comes to life: an input of `user`, or an output of its blocks.
  using Observer = std::function<void(Node& user, Tensor& operand)>;

  explicit Liveness(Observer observer = nullptr) : observer_(std::move(observer)) {}
  /// With the model's outputs marked.
  explicit Liveness(const Interface& interface);

  void mark(Tensor root);
  /// Takes back a node without blocks, and its outputs. What it reads stays live.
  void unmark(const Node& node);
  bool isLive(Tensor tensor) const;
  bool isLive(const Node& node) const { return nodes_.contains(&node); }

  /// The values that were found to be stored in the model, rather than computed by it.
  const Tensors& constants() const { return constants_; }

 private:
  void visit(Tensor tensor);
  void need(Tensor tensor);
  void needOperand(Node& user, Tensor& operand);

  Observer observer_;
  std::vector<bool> live_;
  std::unordered_set<const Node*> nodes_;
  Tensors pending_;
  Tensors constants_;
};

/// Whether the model holds its content.
inline bool isStored(Tensor tensor) { return tensor.isConstant() && !tensor.info().unfolded; }

/// Visits the live nodes of a block in order, each before those of its own blocks.
void forEachLiveNode(const Block& block, const Liveness& liveness,
                     const std::function<void(const Node&)>& visit);

}  // namespace jit2onnx
