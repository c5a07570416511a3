#pragma once

namespace jit2onnx {

class Draft;

/// Where folding would store a weight more than once, as for tied embeddings, stores the weight
/// itself and keeps the nodes that derive the rest.
void unfoldRepeatedWeights(Draft& graph);

}  // namespace jit2onnx
