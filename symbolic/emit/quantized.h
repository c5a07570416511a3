#pragma once

// Quantized tensors never reach ONNX as such. One is either a constant, or the output of a draft
// node that only holds its integers, scale and zero point. No ONNX operator takes its dtype, so
// that node is never live, and code that is handed one unawares refuses.

#include <functional>
#include <string_view>

#include "symbolic/emit/scalar.h"

namespace jit2onnx {

/// An integer `q` stands for `(q - zeroPoint) * scale`.
struct Quantization {
  DType integers;
  /// float64. Either 0-d, or 1-d with an entry for each index along `axis`.
  Tensor scale;
  /// int64, or float32 as embedding tables have it. It has the shape of `scale`.
  Tensor zeroPoint;
  int64_t axis = 0;

  static Quantization perTensor(DType integers, const Scalar& scale, const Scalar& zeroPoint);
  bool isPerChannel() const { return scale.rank() > 0; }
  /// Whether both are the same on every run.
  bool sameAs(const Quantization& other) const;
};

Tensor quantizedTensor(Tensor integers, const Quantization& how);
Tensor integersOf(Tensor quantized);
Quantization quantizationOf(Tensor quantized);
/// The same, for operators that take no per-channel tensor.
Quantization perTensorQuantizationOf(Tensor quantized);
/// Stands for a tensor that may have been overwritten. Whatever reads its content refuses.
Tensor unreadableLike(Tensor quantized);

/// Whether this ONNX node only moves the elements of quantized inputs, as a write through a view
/// does.
bool movesQuantized(std::string_view type, const Tensors& inputs);
/// The outputs of such a node. `emit` emits it for the inputs' integers.
Tensors onIntegers(const Tensors& inputs, const std::function<Tensors(Tensors)>& emit);

/// A quantized tensor passes through an If or a Loop as its integers, scale and zero point. This
/// puts those three in place of each one.
Tensors withQuantizedApart(const Tensors& tensors);
/// The reverse, for one tensor of any type. `makePart` gets a type, and a suffix for its name.
Tensor withQuantizedTogether(const TensorType& type,
                             const std::function<Tensor(const TensorType&, const char*)>& makePart);

}  // namespace jit2onnx
