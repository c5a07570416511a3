#pragma once

namespace jit2onnx {

class Draft;

/// Turns rotations of pairs of features, by halves or by neighbours, into RotaryEmbedding.
void fuseRotaryEmbeddings(Draft& graph);

}  // namespace jit2onnx
