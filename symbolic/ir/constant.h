#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Folding may produce a constant of this many bytes from smaller ones, and no more.
inline constexpr int64_t kSmallConstantBytes = int64_t{32} * 1024;

/// 0-d constants. The value is converted as PyTorch casts, so integers wrap.
Tensor constant(double value, DType dtype);
Tensor constant(int64_t value, DType dtype);
template <std::integral T>
Tensor constant(T value, DType dtype) {
  return constant(static_cast<int64_t>(value), dtype);
}

/// 1-d constants.
Tensor constant(const Ints& values);
Tensor constant(const std::vector<double>& values, DType dtype);

/// The elements of a constant, in row-major order. These refuse a run-time tensor.
Ints knownIntegers(Tensor x);
std::vector<double> knownReals(Tensor x);
std::string knownBytes(Tensor x);

/// Whether `x` is a small constant whose every element is `value`.
bool isFilledWith(Tensor x, double value);
/// The size in bytes of a tensor whose shape is known.
int64_t byteCount(Tensor x);
/// For a constant derived from others, the largest stored one among them. Otherwise `x` itself.
Tensor sourceOf(Tensor x);
/// Whether `x` is a Python number that LibTorch wrapped in a tensor. Those rank lowest in
/// promotion.
bool isWrappedNumber(Tensor x);

}  // namespace jit2onnx
