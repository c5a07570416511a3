#pragma once

// Whether `contiguous` and `reshape` copy depends on strides, and so on sizes. These work it out
// from the positions that a place's views pick, for a cell that is itself contiguous.

#include "passes/program/heap.h"

namespace jit2onnx {

Scalar isContiguous(const Place& place);
/// Whether the place can be viewed in that shape, without a copy.
Scalar canView(const Place& place, const Shape& shape);

}  // namespace jit2onnx
