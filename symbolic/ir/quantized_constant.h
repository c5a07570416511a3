#pragma once

// The numbers inside quantized constants, without ATen's headers.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// The integers, scale and zero point of a quantized constant.
Tensors partsOfQuantizedConstant(Tensor x);
/// 0 if it is quantized per tensor.
int64_t channelAxisOfConstant(Tensor x);

/// An int8 constant plus 128, as uint8. It keeps its name, and is computed when it is written.
Tensor shiftedToUnsigned(Tensor x);
/// The number of `dtype` that each row of a constant uint8 matrix holds at byte `start`.
Tensor numbersInRows(Tensor bytes, int64_t start, DType dtype);

}  // namespace jit2onnx
