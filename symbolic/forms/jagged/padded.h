#pragma once

#include "symbolic/emit/arithmetic.h"
#include "symbolic/forms/jagged/jagged.h"

namespace jit2onnx {

/// The length of the longest sequence, or 0 if there is none.
Size longestOf(Size length);
/// A dense tensor, with each sequence padded or cut to that size.
Tensor toPadded(Tensor x, Size size, const Operand& padding);
/// Takes the start of each row of `padded`, whose first axis is the batch, along `axis`.
Tensor fromPadded(Tensor padded, int64_t axis, Size length);

}  // namespace jit2onnx
