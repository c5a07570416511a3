#pragma once

// What a runtime's integer kernels need of weights and biases, to give PyTorch's results.

#include "symbolic/core/tensor.h"

namespace jit2onnx {

/// Whether `bias` can be held as int32, in steps of the input's scale times the weight's, at no
/// loss that shows in the output. False unless all four are known.
bool suitsIntegerBias(Tensor bias, Tensor inputScale, Tensor weightScale, Tensor outputScale);

/// The same values, in a form that ONNX Runtime can multiply by any uint8. On x86 processors
/// without VNNI, its products of uint8 and int8 saturate at 16 bits.
Tensor safeFromSaturation(Tensor weight);

}  // namespace jit2onnx
