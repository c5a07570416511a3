#pragma once

#include <unordered_set>
#include <vector>

#include "symbolic/core/graph.h"

namespace jit2onnx {

/// Finds what some values of the draft graph depend on. Each output of an If or a Loop counts on
/// its own, so that bookkeeping for aliases costs nothing unless it is used.
class Liveness {
 public:
  Liveness();

  void mark(Tensor root);
  bool isLive(Tensor tensor) const { return live_[tensor.info().id]; }
  bool isLive(const Node& node) const { return nodes_.contains(&node); }

  /// The live values that are stored in the model, rather than computed by it.
  const Tensors& constants() const { return constants_; }
  /// Where folding would store a weight more than once, as for tied embeddings, stores the weight
  /// itself and keeps the nodes that derive the rest.
  void unfoldRepeatedWeights();

 private:
  void visit(Tensor tensor);
  void need(Tensor tensor);

  std::vector<bool> live_;
  std::unordered_set<const Node*> nodes_;
  Tensors roots_;
  Tensors pending_;
  Tensors constants_;
  std::unordered_set<const TensorInfo*> unfolded_;
};

}  // namespace jit2onnx
