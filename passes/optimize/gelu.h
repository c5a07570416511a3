#pragma once

namespace jit2onnx {

class Draft;

/// Turns GELU that is written out, with erf or with tanh, into Gelu.
void fuseGelus(Draft& graph);

}  // namespace jit2onnx
