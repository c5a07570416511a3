#pragma once

#include "passes/verify/divergence.h"

namespace jit2onnx::checking {

/// Two right kernels round a few quantized values differently, and a deep model amplifies that.
/// This measures by how much, in PyTorch alone, and withdraws each difference that it explains.
void allowForRounding(const Subject& subject, const Expectation& expectation,
                      std::vector<Comparison>& comparisons);

}  // namespace jit2onnx::checking
