#pragma once

// Conversions between real and quantized tensors, and what the quantized rules share.

#include "symbolic/emit/quantized.h"
#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// QuantizeLinear and DequantizeLinear, or arithmetic where those cannot express it.
Tensor quantize(Tensor x, const Quantization& how);
/// Gives float32.
Tensor dequantize(Tensor quantized);
/// `quantize` after a ReLU, which is left out where the zero point does its work.
Tensor quantizeRectified(Tensor x, const Quantization& how);
/// The integers that `quantize` would give if they had no bounds, as floats.
Tensor unboundedIntegers(Tensor x, const Quantization& how);
/// The reverse, for integers of any dtype.
Tensor realValues(Tensor integers, const Quantization& how);

/// The same values, in a form that the target can multiply by any uint8.
Tensor safeFromSaturation(Tensor weight);

/// The scale and zero point that PyTorch picks at run time to cover `x`. With `reduceRange` they
/// use only 7 bits.
Quantization dynamicQuantization(Tensor x, DType integers, bool reduceRange);

/// Registers an operator that takes or makes quantized tensors.
Rule& addQuantized(Registry& rules, const std::string& name, Symbolic symbolic);
/// What the call's last arguments ask its result to be, with the integers of `input`.
Quantization requestedQuantization(Call& call, Tensor input);

/// Runs the built-in rule of an ordinary operator on the named arguments.
Value floatOperator(const std::string& name,
                    const std::vector<std::pair<std::string, Value>>& arguments);
/// `value`, with each tensor in it converted. The length of a list of tensors must be known.
Value mapTensors(const Value& value, const std::function<Tensor(Tensor)>& convert);

}  // namespace jit2onnx
