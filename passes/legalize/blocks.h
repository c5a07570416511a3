#pragma once

namespace jit2onnx {

class Draft;

/// Refuses what ONNX cannot hold: deep nesting, and before opset 11 an If whose sides differ in
/// shape.
void refuseIllegalBlocks(Draft& graph);

}  // namespace jit2onnx
