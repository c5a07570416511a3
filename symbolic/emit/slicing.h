#pragma once

// Vocabulary that cuts tensors apart and joins them along one axis.

#include "symbolic/emit/arithmetic.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Python's `x[start:end:step]` for a positive step: bounds may be negative or out of range.
Tensor slice(Tensor x, int64_t axis, Size start, Size end = kMaxInt, Size step = 1);
/// `length` elements from `start` on, `step` apart, all of which exist.
Tensor narrow(Tensor x, int64_t axis, Size start, Size length, Size step = 1);
/// Python's `x[index]`.
Tensor select(Tensor x, int64_t axis, Size index);
Tensor flip(Tensor x, const Ints& axes);
/// Where Python's slice bound falls on an axis of that length, between 0 and the length.
Size clampBound(Size bound, Size length);

Tensor concat(Tensors parts, int64_t axis);
Tensor stack(Tensors parts, int64_t axis);
/// The lengths add up to the axis's size.
Tensors split(Tensor x, int64_t axis, const Shape& lengths);
/// `x`, with `part` in place of the elements from `start` on.
Tensor replaceSlice(Tensor x, int64_t axis, Size start, Tensor part);

/// One amount for each axis, before and after. A negative amount crops.
Tensor pad(Tensor x, const Shape& before, const Shape& after, const Operand& value = 0);
Tensor padAxis(Tensor x, int64_t axis, Size before, Size after, const Operand& value = 0);

}  // namespace jit2onnx
