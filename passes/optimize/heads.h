#pragma once

#include "symbolic/ir/draft.h"

namespace jit2onnx {

/// Lets Attention and RotaryEmbedding take [batch, length, heads * width] and split the heads
/// themselves, which saves a Reshape and a Transpose for each operand and for the result.
void fuseHeadSplits(Draft& graph);

}  // namespace jit2onnx
