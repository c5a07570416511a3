#pragma once

#include "symbolic/core/graph.h"

namespace jit2onnx {

/// ONNX Runtime rewrites what lies around DequantizeLinear and QuantizeLinear into integer kernels,
/// even where those compute something else or cannot run. This puts a Max with minus infinity in
/// each such place: it changes no value, and no rewrite crosses it.
void fenceUnsafeFusions(Block& draft);

}  // namespace jit2onnx
