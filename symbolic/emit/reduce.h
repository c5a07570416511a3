#pragma once

// Reductions. Axes may be negative; with no axes the tensor is returned as it is.

#include <string_view>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Emits `type`, one of ONNX's Reduce operators.
Tensor reduce(std::string_view type, Tensor x, const Ints& axes, bool keep);

Tensor sum(Tensor x, const Ints& axes, bool keep = false);
Tensor mean(Tensor x, const Ints& axes, bool keep = false);
/// These two propagate NaN, which ONNX's own reductions leave open.
Tensor amax(Tensor x, const Ints& axes, bool keep = false);
Tensor amin(Tensor x, const Ints& axes, bool keep = false);
/// On bool tensors.
Tensor any(Tensor x, const Ints& axes, bool keep = false);
Tensor all(Tensor x, const Ints& axes, bool keep = false);

/// The position of the first largest, or smallest, element. NaN counts as both.
Tensor argExtreme(Tensor x, int64_t axis, bool largest, bool keep);
Tensor cumulativeSum(Tensor x, int64_t axis);
/// `type` is Softmax or LogSoftmax.
Tensor softmax(Tensor x, int64_t axis, std::string_view type = "Softmax");

Ints allAxes(Tensor x);
/// How many elements go into each result.
Size reducedCount(Tensor x, const Ints& axes);

}  // namespace jit2onnx
