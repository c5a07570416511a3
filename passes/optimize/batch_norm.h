#pragma once

namespace jit2onnx {

class Draft;

/// Folds each BatchNormalization into the Conv before it, where nothing else uses that Conv or its
/// weight. The new weights are computed when they are written.
void foldBatchNorms(Draft& graph);

}  // namespace jit2onnx
