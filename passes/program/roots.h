#pragma once

// A tensor that leaves a branch or loop may be a view of any of several storages. Where no chain of
// views outside can describe it, it travels as three things: its own content, the flat content of
// that storage, and its positions there. All but the first are dead code unless a write is seen.

#include "passes/program/memory.h"

namespace jit2onnx {

/// A storage that a tensor is a view of, on the runs where `holds`.
struct Root {
  Place place;
  Scalar holds;
};

/// Follows known links until they leave what was made since `start`, and what is only a name. One
/// root holds on each run.
std::vector<Root> rootsOf(const Place& place, Stamp start);
/// Whether `cell` is the root.
Scalar isRootedIn(const std::vector<Root>& roots, const Cell* cell);
/// Whether two tensors have the same root, and it was made since `start`.
Scalar shareNewRoot(const std::vector<Root>& a, const std::vector<Root>& b, Stamp start);

/// The root's flat content, and the tensor's positions in it.
Tensors storageAndPositions(const std::vector<Root>& roots, int64_t rank, Memory& memory);
/// The view of a flat storage at these positions.
std::shared_ptr<const View> viewAt(Tensor positions, Stamp born);
/// The view that makes a storage flat.
std::shared_ptr<const View> flatView(Stamp born);

}  // namespace jit2onnx
