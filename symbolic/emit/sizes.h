#pragma once

// Conversions between symbolic sizes and tensors.

#include <optional>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// A 0-d int64 tensor.
Tensor toTensor(Size size);
/// A 1-d int64 tensor.
Tensor toTensor(const Shape& sizes);
/// The content of a 0-d tensor, truncated to an integer.
Size toSize(Tensor x);
/// The content of a 0-d int64 tensor, if it is a constant or was made from a Size.
std::optional<Size> heldSize(Tensor x);

/// These two also serve a tensor whose rank is unknown.
Tensor shapeOf(Tensor x);
Size elementCount(Tensor x);

}  // namespace jit2onnx
