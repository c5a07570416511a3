#pragma once

#include "symbolic/ir/draft.h"
#include "symbolic/target/target.h"

namespace jit2onnx {

/// Gives the results of other nodes in place of one that the target cannot run, or none if it can.
/// It is told the types of the node's outputs, and may refuse.
using Expander = Tensors (*)(const Node&, const std::vector<TensorType>&);

struct BuilderSettings {
  int opset;
  const TargetProfile& target;
  bool nanGuards = false;
  bool assumesNoNaN = false;
  Expander expander = nullptr;
};

/// A draft, and what the nodes that are emitted into it must suit. While it lives it is its
/// thread's `builder()`.
class Builder {
 public:
  explicit Builder(const BuilderSettings& settings);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const BuilderSettings& settings() const { return settings_; }
  Draft& graph() { return draft_; }

 private:
  BuilderSettings settings_;
  Draft draft_;
  Builder* outer_;
};

Builder& builder();

}  // namespace jit2onnx
