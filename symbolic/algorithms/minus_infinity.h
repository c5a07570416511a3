#pragma once

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// False if the nodes that make `x` rule that value out, as most activations do.
bool mayHoldMinusInfinity(Tensor x);

}  // namespace jit2onnx
