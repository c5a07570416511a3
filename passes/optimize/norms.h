#pragma once

namespace jit2onnx {

class Draft;

/// Turns norms over the last axes that are written out into LayerNormalization and
/// RMSNormalization, with the weight and the bias that follow them.
void fuseNorms(Draft& graph);

}  // namespace jit2onnx
