#pragma once

// How PyTorch picks a scale, asked of ATen without its headers.

#include "symbolic/emit/quantized.h"

namespace jit2onnx {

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
