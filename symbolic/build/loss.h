#pragma once

// What every loss does last.

#include "symbolic/core/call.h"

namespace jit2onnx {

/// Numbered as PyTorch passes them.
enum class LossReduction : uint8_t { None, Mean, Sum };

LossReduction lossReduction(Call& call);
/// Applies the call's `reduction`. A mean divides by `total` if given, or else by the count.
Tensor reduceLoss(Call& call, Tensor losses, Tensor total = {});

}  // namespace jit2onnx
