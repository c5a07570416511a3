#pragma once

// How a tensor lies in its storage, where that takes more than its shape to tell: after a
// transpose, or after a `reshape` that copies at some sizes and not at others.

#include "passes/program/memory.h"

namespace jit2onnx {

/// A tensor that enters or leaves a branch or loop keeps its layout, but not where it starts.
bool crossedControlFlow(const Cell& cell);
/// Otherwise the cell may be the middle of a larger storage, as a weight or `x[1:].contiguous()`
/// can.
bool isWholeStorage(const Cell& cell);

/// A tensor's elements, as positions in all the storages that it may lie in, one after the other.
struct InStorage {
  Tensor flat;
  Tensor positions;
  /// Where the storage begins that it lies in on this run.
  Size start;

  /// Nothing if some storage that it may lie in is not known to be contiguous and whole.
  static std::optional<InStorage> of(const TensorRef& tensor, Memory& memory);

  /// It means nothing if the tensor is empty.
  Size offset() const;
};

/// Refuses an axis that may have size 1, unless it is known what PyTorch has made its stride.
Size strideOf(const TensorRef& tensor, const InStorage& stored, int64_t axis);

}  // namespace jit2onnx
