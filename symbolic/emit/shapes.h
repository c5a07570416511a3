#pragma once

// Vocabulary that rearranges or creates tensors. Axes may be negative, and sizes symbolic.

#include "symbolic/emit/scalar.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// `shape` is exact: it holds no -1.
Tensor reshape(Tensor x, const Shape& shape);
/// As `Tensor.reshape`: one size may be -1, even if that shows only at run time.
Tensor reshapeInferring(Tensor x, Shape shape);
/// Also serves a `like` whose rank is unknown.
Tensor reshapeLike(Tensor x, Tensor like);
/// Merges the axes from `first` to `last`, both included. A 0-d tensor becomes 1-d.
Tensor flatten(Tensor x, int64_t first = 0, int64_t last = -1);
/// Splits one axis into several.
Tensor unflatten(Tensor x, int64_t axis, const Shape& sizes);

/// `axes` count in the result.
Tensor unsqueeze(Tensor x, Ints axes);
/// The axes must have size 1.
Tensor squeeze(Tensor x, Ints axes);
/// Adds leading axes up to `rank`.
Tensor withRank(Tensor x, int64_t rank);
/// Shapes a 1-d tensor to broadcast along `axis` of a tensor of that rank.
Tensor alongAxis(Tensor vector, int64_t axis, int64_t rank);

Tensor permute(Tensor x, Ints order);
Tensor transpose(Tensor x, int64_t a, int64_t b);
Tensor moveAxis(Tensor x, int64_t from, int64_t to);
Ints inversePermutation(const Ints& order);
/// first, first + 1, ..., end - 1.
Ints axisRange(int64_t first, int64_t end);

/// Broadcasts `x` to exactly `shape`.
Tensor expand(Tensor x, const Shape& shape);
Tensor expandLike(Tensor x, Tensor like);
/// One count for each axis.
Tensor tile(Tensor x, const Shape& counts);

Tensor full(const Shape& shape, const Scalar& value, DType dtype);
Tensor fullLike(Tensor like, const Scalar& value, DType dtype);
/// 0, 1, ..., count - 1, as int64.
Tensor arange(Size count);

}  // namespace jit2onnx
