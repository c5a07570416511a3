#pragma once

#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// For a rule of several nodes, whose intermediates a half type may not hold. On float16 and
/// bfloat16 it then gets float32 tensors, and its results are rounded at the end, as in PyTorch's
/// kernels. Other dtypes reach it as they are.
Symbolic roundedOnce(Symbolic symbolic);

}  // namespace jit2onnx
