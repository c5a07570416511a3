#pragma once

// What the losses share.

#include "symbolic/registry/call.h"

namespace jit2onnx {

/// Numbered as PyTorch passes them.
enum class LossReduction : uint8_t { None, Mean, Sum };

/// `x` in its own dtype, rounded as if it had been stored as `dtype`. PyTorch rounds between
/// float16 operators, which shows where a loss subtracts nearly equal terms.
Tensor roundedAs(Tensor x, DType dtype);

LossReduction lossReduction(Call& call);
/// Applies the call's `reduction`. A mean divides by `total` if given, or else by the count.
Tensor reduceLoss(Call& call, Tensor losses, Tensor total = {});

}  // namespace jit2onnx
