#pragma once

namespace jit2onnx {

class Draft;

/// Works around Fault::LooseNormFusion. Where the fused node would compute something else, epsilon
/// is added by Sum and not by Add: that costs the same, and is no part of the runtime's pattern.
void fenceLooseNormFusions(Draft& graph);

}  // namespace jit2onnx
