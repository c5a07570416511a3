#pragma once

// PyTorch's fused transformer layers, with the attention itself left to the caller.

#include <functional>

#include "symbolic/registry/call.h"

namespace jit2onnx {

Scalar defaultScale(Tensor query);
/// `bias` may be empty.
Tensor attentionWeights(Tensor query, Tensor key, const Scalar& scale, Tensor bias);

/// Takes and gives [batch, heads, length, width].
using Attend = std::function<Tensor(Tensor query, Tensor key, Tensor value)>;

/// The first result of `_native_multi_head_attention`.
Tensor fusedAttention(Call& call, const Attend& attend);
/// `_transformer_encoder_layer_fwd`.
Tensor fusedEncoderLayer(Call& call, const Attend& attend);

}  // namespace jit2onnx
