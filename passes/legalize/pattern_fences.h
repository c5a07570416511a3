#pragma once

namespace jit2onnx {

class Draft;

/// Breaks up the runs of nodes that OpenCV or OpenVINO would take for something that they are not.
void fenceMistakenPatterns(Draft& graph);

}  // namespace jit2onnx
