#pragma once

#include "passes/compress/compression.h"

namespace jit2onnx {

/// Puts each layer that would be compressed under an If, so that one session can measure them one
/// at a time. Gives their paths, by the value of `kProbedLayerInput` that compresses each.
std::vector<std::string> makeProbe(Draft& graph, Compression& compression);

}  // namespace jit2onnx
