#pragma once

#include "symbolic/registry/registry.h"

namespace jit2onnx::quantized {

/// The rule deals with quantized tensors itself, or only passes them on or asks about their dtype.
FormAdapter asItIs();
/// The rule only moves the elements of its first argument, or asks about sizes.
FormAdapter onIntegers();
/// It runs on the real values, and the result is quantized as the first input is.
FormAdapter atSameScale();
/// The same, but PyTorch quantizes the result to cover 0 to 1.
FormAdapter inUnitRange();
/// Or -1 to 1.
FormAdapter inSignedRange();

}  // namespace jit2onnx::quantized
