#pragma once

// Scatters that combine the values which meet at one position.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

enum class Combine : uint8_t { Add, Multiply, Max, Min };

/// `torch.scatter_reduce`, for an index and values of one shape. The old values take part, and NaN
/// propagates. Where the opset lacks the reduction, it loops once for each repeat of a position.
Tensor scatterCombining(Tensor x, int64_t axis, Tensor index, Tensor values, Combine how);

/// The index that makes a scatter along `axis` put each slice of `values` in its entry of `rows`.
Tensor indexOfSlices(Tensor rows, int64_t axis, Tensor values);

/// The corner of `x` that has the sizes of `index`, on every axis but `except`.
Tensor croppedTo(Tensor x, Tensor index, int64_t except = -1);

}  // namespace jit2onnx
