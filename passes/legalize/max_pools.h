#pragma once

namespace jit2onnx {

class Draft;

/// Works around Fault::MaxPoolLosesMinusInfinity, by halving the input and doubling the maxima. No
/// half of a finite number is the lowest, so only the pool's stand-in overflows, to minus infinity.
void keepMinusInfinityInMaxPools(Draft& graph);

}  // namespace jit2onnx
