#pragma once

// Vocabulary that reads and writes at computed positions.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// `torch.index_select` for an index of any rank, with no negative entry.
Tensor take(Tensor x, int64_t axis, Tensor index);
/// `torch.gather`, for an index that matches `x` on the other axes.
Tensor gatherElements(Tensor x, int64_t axis, Tensor index);
/// `torch.scatter`, for an index and values of one shape.
Tensor scatterElements(Tensor x, int64_t axis, Tensor index, Tensor values);
/// The same, adding. Every repeat of a position adds its share.
Tensor scatterAdd(Tensor x, int64_t axis, Tensor index, Tensor values);
/// `x`, with `values` at the row-major `positions`, which have their shape.
Tensor scatterFlat(Tensor x, Tensor positions, Tensor values);
/// The row-major position of each element of a tensor of this shape.
Tensor positionsIn(const Shape& shape);

/// The coordinates of the nonzero elements, as [rank, count].
Tensor nonzeroCoordinates(Tensor x);
/// Counts negative entries from the end, and casts to int64.
Tensor wrapIndices(Tensor index, Size length);

/// PyTorch's advanced indexing. An empty Tensor stands for `:`, and a bool tensor is a mask.
Tensor indexGet(Tensor x, const Tensors& indices);
Tensor indexPut(Tensor x, const Tensors& indices, Tensor values, bool accumulate);

}  // namespace jit2onnx
