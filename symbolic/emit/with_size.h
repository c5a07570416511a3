#pragma once

#include "symbolic/ir/tensor.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

/// The shape of `x`, with another size on one axis, which counts from the front.
inline Shape withSize(Tensor x, int64_t axis, Size size) {
  requireAs(RefusalKind::BadAxis, x.rank() > 0, "a 0-d tensor has no axis");
  Shape shape = x.shape();
  shape[axis] = size;
  return shape;
}

}  // namespace jit2onnx
