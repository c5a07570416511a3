#pragma once

namespace jit2onnx {

class Draft;

/// Turns `softmax(q @ k.T * scale + mask) @ v` into Attention, and leaves it to that operator to
/// share key and value heads among the queries.
void fuseAttention(Draft& graph);

/// Leaves it to Attention to append keys and values to their cache, which saves a pass over it.
void fuseAttentionCaches(Draft& graph);

}  // namespace jit2onnx
