#pragma once

#include <cstdint>

namespace jit2onnx {

/// What ONNX's specification leaves open, and a runtime may be known to do as PyTorch does. Code
/// takes the short form only where `targetSettles` says so.
enum class OpenPoint : uint8_t {
  /// Whether an operator on float16 or bfloat16 keeps its sums and other intermediates in float32.
  HalfIntermediates,
  /// Whether Softplus and LogSoftmax survive an exponential that overflows or underflows.
  LogarithmOfExponential,
  /// Whether Max and Min pass NaN on.
  NaNInMaxAndMin,
  /// Whether TopK takes a `k` of 0.
  TopKOfNone,
};

}  // namespace jit2onnx
