#pragma once

// Running results along an axis, in a number of steps that is logarithmic in its length.

#include <functional>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Runs `body` for the strides 1, 2, 4... below `limit`: unrolled if that is known, else as a Loop.
/// The state keeps its shapes.
Tensors forDoublingStrides(Size limit, Tensors state,
                           const std::function<Tensors(Size stride, const Tensors& state)>& body);

/// Element `i` of the result combines elements 0 to `i`. `combine` must be associative.
Tensor scan(Tensor x, int64_t axis,
            const std::function<Tensor(Tensor earlier, Tensor later)>& combine);
/// The same, for elements made of several tensors of one shape.
Tensors scanTogether(
    const Tensors& parts, int64_t axis,
    const std::function<Tensors(const Tensors& earlier, const Tensors& later)>& combine);

Tensor cumulativeProduct(Tensor x, int64_t axis);

}  // namespace jit2onnx
