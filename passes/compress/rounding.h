#pragma once

#include <cstdint>

#include "passes/compress/weight_data.h"

namespace jit2onnx {

template <typename T>
struct Strided {
  T* data;
  int64_t rowStride;
  int64_t columnStride;

  T& at(int64_t row, int64_t column) const {
    return data[(row * rowStride) + (column * columnStride)];
  }
};

/// Rounds each row of finite `values` in blocks. `scales` has a column for each block.
void roundRows(Strided<const float> values, int64_t rows, int64_t columns, const Rounding& how,
               Strided<int8_t> integers, Strided<float> scales);

}  // namespace jit2onnx
