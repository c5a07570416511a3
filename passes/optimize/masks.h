#pragma once

namespace jit2onnx {

class Draft;

/// Takes out the guards around attention that can be seen never to act. What is left of a padding
/// mask is written in the form by which ONNX Runtime's transformer optimizer knows BERT's
/// attention.
void simplifyMaskedAttention(Draft& graph);

}  // namespace jit2onnx
