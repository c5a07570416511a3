#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Repeats each key or value head for the query heads that share it.
Tensor sharedHeads(Tensor x, Size heads) {
  if (x.size(-3) == heads) return x;
  Shape shape = unsqueeze(x, {-3}).shape();
  shape[shape.size() - 3] = floorDiv(heads, x.size(-3));
  return flatten(expand(unsqueeze(x, {-3}), shape), -4, -3);
}

Tensor attentionWeights(Tensor query, Tensor key, const Scalar& scale, Tensor bias) {
  const Tensor scores = matmul(query, transpose(key, -1, -2)) * scale;
  return softmax(bias ? scores + bias : scores, -1);
}

Scalar defaultScale(Tensor query) {
  return Scalar::of(1.0 / sqrt(Scalar(query.size(-1)).tensor(DType::Float64)));
}

Tensor scaledDotProduct(Call& call) {
  const Tensor query = call.tensor("query");
  Tensor key = call.tensor("key");
  Tensor value = call.tensor("value");
  if (call.flag("enable_gqa")) {
    key = sharedHeads(key, query.size(-3));
    value = sharedHeads(value, query.size(-3));
  }
  const Scalar scale = call.has("scale") ? call.scalar("scale") : defaultScale(query);
  const DType dtype = query.dtype();
  const Tensor mask = call.optionalTensor("attn_mask");
  const auto additive = [&](Tensor allowed) {
    return where(allowed, constant(0, dtype), -kInfinity);
  };
  Tensor bias;
  if (mask) bias = mask.dtype() == DType::Bool ? additive(mask) : cast(mask, dtype);
  if (!call.scalar("is_causal").is(0)) {
    const Tensor past = arange(key.size(-2)) <= unsqueeze(arange(query.size(-2)), {1});
    const Tensor causal = additive(past | negation(call.scalar("is_causal")).tensor());
    bias = bias ? bias + causal : causal;
  }
  if (!mask) return matmul(attentionWeights(query, key, scale, bias), value);
  // A query that may attend to nothing gives zeros, where Softmax would give NaN. Finding those
  // from the mask is cheaper than from the weights, and layers that share the mask share the work.
  const Tensor attends = any(notEqual(withRank(bias, 1), -kInfinity), {-1}, true);
  return matmul(attentionWeights(query, key, scale, where(attends, bias, 0)), value) *
         cast(attends, dtype);
}

/// The mask of the fused layers, where true or nonzero means hidden, as a bias on [N, heads, L, S].
Tensor fusedMaskBias(Call& call, DType dtype) {
  constexpr int kKeyPadding = 1;
  call.ignore({"mask_type"});
  if (!call.has("mask")) return {};
  Tensor hidden = cast(call.tensor("mask"), DType::Bool);
  if (hidden.rank() == 2 && call.integer("mask_type") == kKeyPadding)
    hidden = unsqueeze(hidden, {1, 2});
  return where(hidden, -kInfinity, constant(0, dtype));
}

struct Attended {
  Tensor output;
  Tensor weights;
};

Attended multiHead(Call& call, const Tensors& inputs, const char* heads) {
  const Size width = call.size("embed_dim");
  const Size count = call.size(heads);
  Tensors projected;
  for (int64_t i = 0; i < 3; ++i) {
    const Tensor y = linear(inputs[i], narrow(call.tensor("qkv_weight"), 0, width * i, width),
                            narrow(call.tensor("qkv_bias"), 0, width * i, width));
    projected.push_back(transpose(unflatten(y, -1, {count, floorDiv(width, count)}), 1, 2));
  }
  const Tensor weights = attentionWeights(projected[0], projected[1], defaultScale(projected[0]),
                                          fusedMaskBias(call, inputs[0].dtype()));
  const Tensor mixed = flatten(transpose(matmul(weights, projected[2]), 1, 2), 2);
  return {linear(mixed, call.tensor("proj_weight"), call.tensor("proj_bias")), weights};
}

Value nativeMultiHead(Call& call) {
  const Attended result =
      multiHead(call, {call.tensor("query"), call.tensor("key"), call.tensor("value")}, "num_head");
  const bool averaged = call.flag("average_attn_weights");
  if (!call.flag("need_weights")) return tuple({result.output, {}});
  return tuple({result.output, averaged ? mean(result.weights, {1}) : result.weights});
}

Tensor encoderLayer(Call& call) {
  const bool normFirst = call.flag("norm_first");
  const auto residual = [&](Tensor x, int index, const std::function<Tensor(Tensor)>& block) {
    const auto norm = [&](Tensor y) {
      return layerNorm(y, 1, call.tensor(message("norm_weight_", index)),
                       call.tensor(message("norm_bias_", index)), call.scalar("eps"));
    };
    return normFirst ? x + block(norm(x)) : norm(x + block(x));
  };
  const Tensor attended = residual(call.tensor("src"), 1, [&](Tensor x) {
    return multiHead(call, {x, x, x}, "num_heads").output;
  });
  return residual(attended, 2, [&](Tensor x) {
    const Tensor hidden = linear(x, call.tensor("ffn_weight_1"), call.tensor("ffn_bias_1"));
    return linear(call.flag("use_gelu") ? gelu(hidden) : op("Relu", {hidden}),
                  call.tensor("ffn_weight_2"), call.tensor("ffn_bias_2"));
  });
}

}  // namespace

void addAttention(Registry& rules) {
  rules.add("aten::scaled_dot_product_attention", scaledDotProduct);
  rules.add("aten::_native_multi_head_attention", nativeMultiHead);
  rules.add("aten::_transformer_encoder_layer_fwd", encoderLayer);
}

}  // namespace jit2onnx
