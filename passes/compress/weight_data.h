#pragma once

// The numbers inside weights, without ATen's headers.

#include <string>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Empty for a literal, and for a run-time tensor.
const std::string& weightNameOf(Tensor x);

struct Magnitude {
  /// Among the finite elements.
  double largest = 0;
  bool isFinite = true;
};
Magnitude measure(Tensor x);

struct Rounding {
  /// The range of the integers.
  int lowest;
  int highest;
  /// How many neighbours along the axis share a scale.
  int64_t block;
  /// Whether to try several scales for the least error, at the price of clipping.
  bool searches = false;
};

/// `integers * scales`, with each scale repeated for its block, is close to the matrix.
struct Rounded {
  Tensor integers;  // int8.
  Tensor scales;    // float32, and positive.
  int64_t block = 0;
};

/// Of a constant matrix with finite elements. Both parts are computed when they are written.
Rounded rounded(Tensor matrix, int64_t axis, const Rounding& how);
/// Two integers from -8 to 7 in each uint8, plus 8: a row's first half low, and its second high.
Tensor packedInPairs(Tensor integers);

}  // namespace jit2onnx
