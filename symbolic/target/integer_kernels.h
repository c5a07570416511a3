#pragma once

// What a runtime's integer kernels need of biases, to give PyTorch's results.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Whether `bias` can be held as int32, in steps of the input's scale times the weight's, at no
/// loss that shows in the output. False unless all four are known.
bool suitsIntegerBias(Tensor bias, Tensor inputScale, Tensor weightScale, Tensor outputScale);

}  // namespace jit2onnx
