#pragma once

// ONNX Runtime turns what lies between DequantizeLinear and QuantizeLinear into integer kernels.
// Some of its rewrites change the result, and these functions keep it from those.

#include "symbolic/core/quantized.h"

namespace jit2onnx {

struct Node;

/// Whether `how` has the scale and zero point of that DequantizeLinear.
bool undoes(const Quantization& how, const Node& dequantization);

/// Whether `bias` can be held as int32, in steps of `scale`, at no loss that shows in a result of
/// `outputScale`. False unless all three are known.
bool suitsIntegerBias(Tensor bias, Tensor scale, Tensor outputScale);

/// `x`, in a form that a QuantizeLinear can safely read. ONNX Runtime would merge it with a
/// quantization at another scale before it, and quantize a float layer that lies between the two.
Tensor apartFromFusion(Tensor x, const Quantization& how);

/// The same values, in a form that ONNX Runtime can multiply by any uint8. On x86 processors
/// without VNNI, its products of uint8 and int8 saturate at 16 bits.
Tensor safeFromSaturation(Tensor weight);

/// Whether ONNX Runtime could fuse it into a QLinearConv, which fails on unequal zero points.
bool isUnevenWeight(Tensor quantized);

}  // namespace jit2onnx
