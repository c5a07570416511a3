#pragma once

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// `x.view(dtype)`, by arithmetic, on a little-endian machine. ONNX cannot read the sign or the
/// payload of NaN, so every NaN gives the bits of the usual quiet one.
Tensor reinterpret(Tensor x, DType dtype);

}  // namespace jit2onnx
