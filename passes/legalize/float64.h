#pragma once

namespace jit2onnx {

class Draft;

/// For a target that takes no float64: computes Python's floats, and the extra digits that some
/// rules carry, in float32. The model's own float64 tensors were refused where they arose.
void narrowFloat64(Draft& graph);

}  // namespace jit2onnx
