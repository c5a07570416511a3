#include "symbolic/algorithms/attention_layers.h"

#include "symbolic/algorithms/pointwise.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor multiHead(Call& call, const Tensors& inputs, const char* heads, const Attend& attend) {
  const Size width = call.size("embed_dim");
  const Size count = call.size(heads);
  Tensors projected;
  for (int64_t i = 0; i < 3; ++i) {
    const Tensor y = linear(inputs[i], narrow(call.tensor("qkv_weight"), 0, width * i, width),
                            narrow(call.tensor("qkv_bias"), 0, width * i, width));
    projected.push_back(transpose(unflatten(y, -1, {count, floorDiv(width, count)}), 1, 2));
  }
  const Tensor mixed = attend(projected[0], projected[1], projected[2]);
  return linear(flatten(transpose(mixed, 1, 2), 2), call.tensor("proj_weight"),
                call.tensor("proj_bias"));
}

}  // namespace

Tensor attentionWeights(Tensor query, Tensor key, const Scalar& scale, Tensor bias) {
  // A half holds the weights, but neither large scores nor their sum with a mask's lowest value.
  const Tensor scores = matmul(inMathType(query), transpose(inMathType(key), -1, -2)) * scale;
  return cast(softmax(affine(scores, {}, bias), -1), query.dtype());
}

Scalar defaultScale(Tensor query) {
  return Scalar::of(1.0 / sqrt(Scalar(max(query.size(-1), 1)).tensor(DType::Float64)));
}

Tensor fusedAttention(Call& call, const Attend& attend) {
  return multiHead(call, {call.tensor("query"), call.tensor("key"), call.tensor("value")},
                   "num_head", attend);
}

Tensor fusedEncoderLayer(Call& call, const Attend& attend) {
  const bool normFirst = call.flag("norm_first");
  const auto residual = [&](Tensor x, int index, const std::function<Tensor(Tensor)>& block) {
    const auto norm = [&](Tensor y) {
      return layerNorm(y, 1, call.tensor(message("norm_weight_", index)),
                       call.tensor(message("norm_bias_", index)), call.scalar("eps"));
    };
    return normFirst ? x + block(norm(x)) : norm(x + block(x));
  };
  const Tensor attended = residual(call.tensor("src"), 1, [&](Tensor x) {
    return multiHead(call, {x, x, x}, "num_heads", attend);
  });
  return residual(attended, 2, [&](Tensor x) {
    const Tensor hidden = linear(x, call.tensor("ffn_weight_1"), call.tensor("ffn_bias_1"));
    return linear(call.flag("use_gelu") ? gelu(hidden) : keepingNaN(hidden, op("Relu", {hidden})),
                  call.tensor("ffn_weight_2"), call.tensor("ffn_bias_2"));
  });
}

}  // namespace jit2onnx
