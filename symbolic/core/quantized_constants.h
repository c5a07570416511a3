#pragma once

// What quantized rules ask of ATen, without its headers.

#include "symbolic/core/quantized.h"

namespace jit2onnx {

/// The integers, scale and zero point of a quantized constant.
Tensors partsOfQuantizedConstant(Tensor x);
/// 0 if it is quantized per tensor.
int64_t channelAxisOfConstant(Tensor x);

/// An int8 constant plus 128, as uint8. It keeps its name, and is computed when it is written.
Tensor shiftedToUnsigned(Tensor x);
/// The number of `dtype` that each row of a constant uint8 matrix holds at byte `start`.
Tensor numbersInRows(Tensor bytes, int64_t start, DType dtype);

/// What a fused observer has seen, and how it is set up.
struct Observation {
  Tensor lowest;
  Tensor highest;
  int64_t lowestInteger;
  int64_t highestInteger;
  bool symmetric;
};
/// The 1-d scales and zero points that PyTorch derives from it.
std::pair<Tensor, Tensor> scalesAndZeroPointsFor(const Observation& seen);

/// False under the QNNPACK engine, which ignores `reduce_range`.
bool engineReducesRange();

}  // namespace jit2onnx
