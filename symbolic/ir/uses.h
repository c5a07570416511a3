#pragma once

#include <unordered_map>
#include <vector>

#include "symbolic/ir/liveness.h"

namespace jit2onnx {

/// One place where a value is read.
struct Use {
  Node* user;  // Null for an output of the model.
  /// Among the user's inputs or its blocks' outputs, or in the interface.
  Tensor* operand;

  friend bool operator==(const Use&, const Use&) = default;
};

/// Where each value is read by the live part of the graph, kept true as operands change.
class Uses {
 public:
  explicit Uses(Interface& interface);
  Uses(const Uses&) = delete;
  Uses& operator=(const Uses&) = delete;

  const std::vector<Use>& of(Tensor tensor) const;
  bool isLive(const Node& node) const { return liveness_.isLive(node); }

  /// Makes each of these uses of one value read `fresh`, and gives the nodes that this brings to
  /// life. Nodes that are left unread stop counting as users, except for an If or a Loop.
  std::vector<const Node*> redirect(const std::vector<Use>& uses, Tensor fresh);

 private:
  void releaseIfUnread(Tensor tensor);

  std::unordered_map<const TensorInfo*, std::vector<Use>> uses_;
  std::vector<const Node*> revived_;
  Liveness liveness_;
};

}  // namespace jit2onnx
