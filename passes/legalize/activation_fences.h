#pragma once

namespace jit2onnx {

class Draft;

/// Works around Fault::LooseGeluFusion. Where the fusion would fail, the GELU adds its 1 by Sum and
/// not by Add: that costs the same, and is no part of the runtime's pattern.
void fenceLooseGeluFusions(Draft& graph);

/// Works around Fault::ReluMergedIntoClip, by Max in place of Relu. It does so wherever the dtype
/// is at risk, as the runtime may move or drop what lies between a Relu and a Clip.
void replaceRelusThatCannotMerge(Draft& graph);

}  // namespace jit2onnx
