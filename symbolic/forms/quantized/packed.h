#pragma once

// PyTorch keeps the weights of a quantized layer in an object that is packed for its engine. The
// walk and the rules see a tuple instead, and these types say what is in it.

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// A linear layer or a convolution.
struct PackedLayer {
  /// Quantized, or float16. That of a 1-d convolution may have an extra axis 2, of size 1.
  Tensor weight;
  Tensor bias;
  /// Whether dynamic quantization may use 7 bits for its input. QNNPACK's layers never do.
  bool mayReduceRange = true;

  Ints stride = {};
  Ints padding = {};
  Ints outputPadding = {};
  Ints dilation = {};
  int64_t groups = 1;

  static PackedLayer from(const Value& packed);
  Value toValue() const;

  /// `x @ weight.T + bias` for a float32 `x`, which is quantized on the way unless the weight is
  /// float16.
  Tensor dynamicLinear(Tensor x, bool reduceRange) const;
  /// The same for a quantized `x`. The result is float32.
  Tensor integerLinear(Tensor x) const;
};

/// An embedding table. Each row stands for `integers * scale + offset`.
struct PackedTable {
  /// uint8. A byte holds `8 / bits` integers, the first in its lowest bits.
  Tensor bytes;
  Tensor scales;
  Tensor offsets;
  int64_t bits;

  static PackedTable from(const Value& packed);
  Value toValue() const { return tuple({bytes, scales, offsets, bits}); }

  /// The float32 rows at `indices`. Only those are dequantized.
  Tensor rows(Tensor indices) const;
};

}  // namespace jit2onnx
