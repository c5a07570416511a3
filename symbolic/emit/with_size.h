#pragma once

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// The shape of `x`, with another size on one axis, which counts from the front.
inline Shape withSize(Tensor x, int64_t axis, Size size) {
  Shape shape = x.shape();
  shape[axis] = size;
  return shape;
}

}  // namespace jit2onnx
