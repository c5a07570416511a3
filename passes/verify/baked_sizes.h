#pragma once

#include "passes/samples/samples.h"
#include "passes/verify/replay.h"

namespace jit2onnx::checking {

/// A size of a free axis at which the module raises, and one at which it does not.
struct RejectedSize {
  int64_t rejected;
  int64_t accepted;
  /// Whether no other size was accepted, apart from 1, which broadcasts.
  bool acceptsNoOther;
  /// All the sizes in the accepted call, by which a constant may have been multiplied.
  std::vector<int64_t> factors;
};

/// The traced node that holds the accepted size as a constant, and so makes the replayed call
/// raise. Null if the model has other reasons to raise, as a layer of fixed width has.
const torch::jit::Node* nodeBakingIn(const RejectedSize& size, const Replay& replay,
                                     const InlinedGraph& source);

}  // namespace jit2onnx::checking
