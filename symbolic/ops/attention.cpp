#include "symbolic/algorithms/attention_layers.h"
#include "symbolic/forms/forms.h"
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

/// What is added to the scores: the mask, and minus infinity for the future. Empty if nothing is.
Tensor scoreBias(Tensor mask, const Scalar& causal, Tensor query, Tensor key) {
  const DType dtype = mathType(query.dtype());
  const auto additive = [&](Tensor allowed) {
    return where(allowed, constant(0, dtype), -kInfinity);
  };
  Tensor bias;
  if (mask) bias = mask.dtype() == DType::Bool ? additive(mask) : cast(mask, dtype);
  if (causal.is(0)) return bias;
  const Tensor past = arange(key.size(-2)) <= unsqueeze(arange(query.size(-2)), {1});
  const Tensor future = additive(past | negation(causal).tensor());
  return bias ? bias + future : future;
}

Tensor withDropout(Tensor weights, const Scalar& probability) {
  if (probability.is(0)) return weights;
  const Tensor rate = probability.tensor(DType::Float32);
  const Tensor dropped = op("RandomUniformLike", {cast(weights, DType::Float32)}) < rate;
  return where(dropped, 0, weights / cast(1 - rate, weights.dtype()));
}

/// ONNX's Attention takes [batch, heads, length, width], and broadcasts none of those.
bool fitsNode(Tensor query, Tensor key, Tensor value) {
  const auto fits = [&](Tensor x) {
    return x.rank() == 4 && x.size(0) == query.size(0) && x.size(1).known() && x.size(3).known() &&
           x.numel() != 0;
  };
  return supports("Attention", query.dtype()) && fits(query) && fits(key) && fits(value) &&
         key.size(1) == value.size(1) && floorMod(query.size(1), key.size(1)) == 0;
}

Tensor attentionNode(Tensor query, Tensor key, Tensor value, Tensor bias, double scale,
                     bool causal) {
  if (bias) {
    Shape shape = withRank(bias, 2).shape();
    shape.end()[-2] = query.size(2);
    shape.end()[-1] = key.size(2);
    bias = expand(bias, shape);
  }
  // The node keeps its scores in the dtype of its inputs.
  const Tensor mixed =
      shapedOp("Attention", {inMathType(query), inMathType(key), inMathType(value), bias},
               {{"scale", scale}, {"is_causal", causal}},
               {query.size(0), query.size(1), query.size(2), value.size(3)});
  return cast(mixed, query.dtype());
}

Tensor scaledDotProduct(Call& call) {
  const Tensor mask = call.optionalTensor("attn_mask");
  const Tensor query = call.tensor("query");
  const DType dtype = query.dtype();
  Tensor key = cast(call.tensor("key"), dtype);
  Tensor value = cast(call.tensor("value"), dtype);
  const Scalar scale = call.has("scale") ? call.scalar("scale") : defaultScale(query);
  const Scalar causal = call.scalar("is_causal");
  const Scalar dropout = call.scalar("dropout_p");
  const bool grouped = call.flag("enable_gqa");
  // ONNX scales the query and the key by the root of the scale.
  const bool native =
      fitsNode(query, key, value) && dropout.is(0) && scale.known() && scale.real() > 0;
  const bool nodeIsCausal = native && !mask && causal.is(1);
  Tensor bias = scoreBias(mask, nodeIsCausal ? false : causal, query, key);

  // A query that may attend to nothing gives zeros, where Softmax would give NaN. Finding those
  // from the mask is cheaper than from the weights, and layers that share the mask share the work.
  const Tensor attends = mask ? any(notEqual(withRank(bias, 1), -kInfinity), {-1}, true) : Tensor();
  if (attends) bias = where(attends, bias, 0);
  Tensor mixed;
  if (native) {
    mixed = attentionNode(query, key, value, bias, scale.real(), nodeIsCausal);
  } else {
    if (grouped) {
      key = sharedHeads(key, query.size(-3));
      value = sharedHeads(value, query.size(-3));
    }
    mixed = matmul(withDropout(attentionWeights(query, key, scale, bias), dropout), value);
  }
  return attends ? mixed * cast(attends, dtype) : mixed;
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

Tensor fusedWeights(Call& call, Tensor query, Tensor key) {
  return attentionWeights(query, key, defaultScale(query),
                          fusedMaskBias(call, mathType(query.dtype())));
}

Value nativeMultiHead(Call& call) {
  Tensor weights;
  const Tensor output = fusedAttention(call, [&](Tensor query, Tensor key, Tensor value) {
    weights = fusedWeights(call, query, key);
    return matmul(weights, value);
  });
  const bool averaged = call.flag("average_attn_weights");
  if (!call.flag("need_weights")) return tuple({output, {}});
  return tuple({output, averaged ? mean(weights, {1}) : weights});
}

Tensor encoderLayer(Call& call) {
  return fusedEncoderLayer(call, [&](Tensor query, Tensor key, Tensor value) {
    return matmul(fusedWeights(call, query, key), value);
  });
}

}  // namespace

void addAttention(Registry& rules) {
  rules.add("aten::scaled_dot_product_attention", scaledDotProduct).takes({jagged::attention()});
  rules.add("aten::_native_multi_head_attention", nativeMultiHead)
      .takes({jagged::multiHeadAttention()});
  rules.add("aten::_transformer_encoder_layer_fwd", encoderLayer).takes({jagged::encoderLayer()});
}

}  // namespace jit2onnx
