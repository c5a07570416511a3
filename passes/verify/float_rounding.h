#pragma once

#include "passes/verify/divergence.h"

namespace jit2onnx::checking {

/// Whether rounding accounts for every element in which `comparisons`, those of `got`, differ. To
/// see, PyTorch runs the call again with each inexact operator off by a few units in the last
/// place. `expectation` is the module's own, even if the comparisons are with its original.
bool isDueToRounding(const Subject& subject, const ModelUnderTest& model,
                     const std::vector<Leaves>& got, const Expectation& expectation,
                     const std::vector<Comparison>& comparisons);

}  // namespace jit2onnx::checking
