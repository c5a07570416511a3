#pragma once

#include "passes/verify/inlined.h"

namespace jit2onnx::checking {

/// Notes which sides of a program's branches have run.
class Branches {
 public:
  explicit Branches(const InlinedGraph& source);

  /// The program, with one more input: a `Flags` that it sets as it runs.
  std::shared_ptr<torch::jit::Graph> instrumented() const;

  /// For each block of the program, whether it has run.
  using Flags = c10::List<bool>;
  Flags noneReached() const;

  /// Which inputs can differ between calls, besides the elements of tensors.
  struct Free {
    bool sizes;
    bool numbers;
  };
  /// The model's own branches and loops that depend on its inputs, and have a side that is not
  /// among those reached. An assertion is none, as its other side is outside the promise.
  std::vector<Problem> unreached(const std::vector<bool>& reached, Free free) const;

 private:
  const InlinedGraph& source_;
};

}  // namespace jit2onnx::checking
