#pragma once

// Cutting and joining where the rank, or the axis, is known only at run time. Detection models
// need these: they reshape their boxes only if there are any.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

Tensors splitUnranked(Tensor x, int64_t axis, const Shape& lengths);
Tensor stackUnranked(const Tensors& parts, Size axis);

}  // namespace jit2onnx
