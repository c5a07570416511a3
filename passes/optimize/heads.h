#pragma once

#include "symbolic/ir/draft.h"

namespace jit2onnx {

/// Lets Attention and RotaryEmbedding take [batch, length, heads * width] and split the heads
/// themselves, which saves a Transpose of each operand and of the result.
void fuseHeadSplits(Draft& graph);

}  // namespace jit2onnx
