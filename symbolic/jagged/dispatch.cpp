// The table of the operators that take jagged tensors.

#include "symbolic/jagged/dispatch.h"

#include <ranges>

#include "symbolic/jagged/handlers.h"
#include "symbolic/jagged/probe.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

using namespace jagged;
using Handler = Value (*)(const Rule&, Call&);

/// The rule asks only about the type and the shape, or is written for jagged tensors.
Value asItIs(const Rule& rule, Call& call) { return applyRule(rule, call); }

Value isNested(const Rule& /*rule*/, Call& call) { return isJagged(call.value(0)); }

Value layout(const Rule& /*rule*/, Call& call) {
  call.value(0);
  return kJaggedLayout;
}

Value elementTotal(const Rule& /*rule*/, Call& call) {
  const Tensor x = call.value(0).tensor();
  const Size each = product(formOf(x).single);
  return formOf(x).batchAxis ? totalOf(each) : each;
}

Value sameSize(const Rule& rule, Call& call) {
  const Tensor x = call.tensor("self");
  const Tensor y = call.tensor("other");
  if (x.rank() != y.rank()) return false;
  // As in PyTorch, a jagged length equals only itself.
  for (const int64_t axis : allAxes(x)) {
    const bool jagged = isJagged(x.size(axis)) || isJagged(y.size(axis));
    if (jagged && x.size(axis) != y.size(axis)) return false;
  }
  return applyRule(rule, call);
}

Value heldLength(const Rule& /*rule*/, Call& call) {
  const Tensor x = call.value(0).tensor();
  if (!heldSize(x)) requireDense(x);
  return Scalar::of(x);
}

Value converting(const Rule& rule, Call& call) {
  if (call.has("other")) {
    call.replace(*call.positionOf("other"), constant(0, call.tensor("other").dtype()));
  }
  return involvesJagged(call) ? elementwise(rule, call) : applyRule(rule, call);
}

template <int64_t kCount>
Value lastAxes(const Rule& rule, Call& call) {
  return alongLast(rule, call, kCount);
}

/// Such an operator treats the first `kCount` axes as a batch.
template <int64_t kCount>
Value laterAxes(const Rule& rule, Call& call) {
  return alongLast(rule, call, call.value(0).tensor().rank() - kCount);
}

Value normalizingLast(const Rule& rule, Call& call) {
  return alongLast(rule, call, std::ssize(call.sizes("normalized_shape")));
}

Value padding(const Rule& rule, Call& call) {
  Shape amounts = call.sizes(call.has("pad") ? "pad" : "padding");
  while (!amounts.empty() && amounts.back() == 0) amounts.pop_back();
  return alongLast(rule, call, (std::ssize(amounts) + 1) / 2);
}

Value batchNorm(const Rule& rule, Call& call) {
  return call.flag("training") ? laterAxes<0>(rule, call) : alongChannels(rule, call);
}

Value prelu(const Rule& rule, Call& call) {
  return call.tensor("weight").numel() == 1 ? lastAxes<0>(rule, call) : alongChannels(rule, call);
}

struct Row {
  Handler handler;
  std::string_view names;
};

// Operators that make a jagged tensor from dense ones.
constexpr std::string_view kMakers =
    "_nested_view_from_jagged _nested_view_from_jagged_copy _nested_from_padded_tensor "
    "_nested_tensor_from_mask _nested_tensor_from_tensor_list";

const std::vector<Row>& rows() {
  static const std::vector<Row> kRows = {
      {asItIs, kMakers},
      {asItIs,
       "to_padded_tensor nested_to_padded_tensor values values_copy _nested_get_values "
       "_nested_get_values_copy _nested_get_offsets _nested_get_ragged_idx "
       "_nested_get_jagged_dummy "
       "_nested_tensor_size"},
      {asItIs,
       "size sym_size dim len dtype is_floating_point is_complex is_signed element_size itemsize "
       "result_type is_cpu is_cuda is_xpu is_mps is_xla is_meta is_mkldnn is_sparse is_sparse_csr "
       "is_quantized requires_grad"},
      {isNested, "is_nested"},
      {layout, "layout"},
      {elementTotal, "numel"},
      {sameSize, "is_same_size"},
      {heldLength, "Int IntImplicit ScalarImplicit item"},

      {elementwise,
       "add sub subtract rsub mul multiply div divide true_divide floor_divide remainder fmod pow "
       "float_power addcmul addcdiv lerp atan2 arctan2 hypot copysign logaddexp logaddexp2 xlogy "
       "gcd lcm nextafter frexp ldexp maximum minimum fmax fmin heaviside clamp clip clamp_min "
       "clamp_max where masked_fill eq ne not_equal lt less le less_equal gt greater ge "
       "greater_equal isclose logical_and logical_or logical_xor logical_not bitwise_and "
       "bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift __and__ __or__ "
       "__xor__ __lshift__ __rshift__ __iand__ __ior__ __ixor__ __ilshift__ __irshift__"},
      {elementwise,
       "neg negative positive abs absolute sign sgn square reciprocal floor ceil trunc fix frac "
       "round signbit isnan isinf isfinite isposinf isneginf isreal nan_to_num sqrt rsqrt exp exp2 "
       "expm1 log log1p log2 log10 sin cos tan asin arcsin acos arccos atan arctan sinh cosh tanh "
       "asinh arcsinh acosh arccosh atanh arctanh deg2rad rad2deg sinc angle sigmoid logit erf "
       "erfc erfinv lgamma digamma polygamma mvlgamma igamma igammac i0 conj conj_physical real"},
      {elementwise,
       "relu relu6 hardtanh leaky_relu rrelu elu selu celu gelu silu mish softplus log_sigmoid "
       "hardsigmoid hardswish threshold hardshrink softshrink dropout alpha_dropout "
       "native_dropout"},
      {elementwise,
       "clone contiguous detach detach_copy alias alias_copy data cpu cuda lift_fresh "
       "lift_fresh_copy resolve_conj resolve_neg _to_copy copy fill zero zeros_like ones_like "
       "full_like empty_like rand_like randn_like randint_like broadcast_tensors"},
      {converting, "to type_as as_tensor"},

      {lastAxes<1>,
       "linear max_pool1d max_pool1d_with_indices avg_pool1d adaptive_avg_pool1d "
       "adaptive_max_pool1d"},
      {lastAxes<2>,
       "tril triu max_pool2d max_pool2d_with_indices avg_pool2d adaptive_avg_pool2d "
       "adaptive_max_pool2d"},
      {laterAxes<1>, "group_norm instance_norm feature_dropout feature_alpha_dropout"},
      {laterAxes<2>, "upsample_nearest1d upsample_linear1d upsample_nearest2d upsample_bilinear2d"},
      {convolving,
       "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
       "_convolution _convolution_mode"},
      {normalizingLast, "layer_norm native_layer_norm rms_norm"},
      {padding, "pad constant_pad_nd reflection_pad1d replication_pad1d"},
      {batchNorm, "batch_norm"},
      {prelu, "prelu"},
      {matrixProduct, "matmul linalg_matmul mm bmm mv addmm baddbmm"},
      {einsum, "einsum"},
      {attention, "scaled_dot_product_attention"},
      {multiHeadAttention, "_native_multi_head_attention"},
      {encoderLayer, "_transformer_encoder_layer_fwd"},

      {reducing,
       "sum nansum mean nanmean prod amax amin aminmax max min argmax argmin any all "
       "count_nonzero var std var_mean std_mean logsumexp special_logsumexp norm "
       "linalg_vector_norm"},
      {normalizing,
       "softmax _softmax special_softmax log_softmax _log_softmax special_log_softmax"},
      {alongAxes,
       "_safe_softmax glu cumsum cumprod cummax cummin logcumsumexp sort argsort topk flip roll "
       "gather scatter scatter_add unfold cosine_similarity ConstantChunk"},

      {rearranging,
       "embedding one_hot transpose transpose_copy swapaxes swapdims permute permute_copy movedim "
       "moveaxis t mT numpy_T arange eye NumToTensor scalar_tensor tensor"},
      {outer, "outer ger"},
      {indexing, "index"},
      {picking,
       "select slice narrow split split_with_sizes chunk tensor_split unbind index_select "
       "select_copy slice_copy narrow_copy unsafe_split unsafe_chunk"},
      {concatenating, "cat concat concatenate"},
      {joining, "stack"},
      {reshaping,
       "view view_copy _unsafe_view view_as reshape reshape_as flatten unflatten squeeze "
       "squeeze_copy unsqueeze unsqueeze_copy"},
      {expanding, "expand expand_copy expand_as broadcast_to"},
      {repeating, "repeat tile"},
      {filling, "zeros ones full empty new_zeros new_ones new_full new_empty"},
  };
  return kRows;
}

const Row* rowOf(const Call& call) {
  static const auto kIndex = [] {
    std::map<std::string_view, const Row*> index;
    for (const Row& row : rows()) {
      for (const auto name : std::views::split(row.names, ' ')) {
        index[std::string_view(name.begin(), name.end())] = &row;
      }
    }
    return index;
  }();
  if (!call.name().starts_with("aten::") && !call.name().starts_with("prim::")) return nullptr;
  const auto found = kIndex.find(baseName(call));
  if (found != kIndex.end()) return found->second;
  // The special functions that are not elementwise have rows of their own.
  return baseName(call).starts_with("special_") ? kIndex.at("sin") : nullptr;
}

[[noreturn]] void refuseOperator(const Call& call) {
  const auto describe = [](Tensor x) {
    const Ints axes = formOf(x).jaggedAxes();
    require(axes.empty(), "it is not supported on jagged tensors, and axis ",
            axes.empty() ? 0 : axes[0], " of this one is jagged; use to_padded_tensor first");
    return x;
  };
  withDenseArguments(call, describe, std::identity());
  refuse("it cannot take the length of a jagged axis, as each sequence has its own");
}

}  // namespace

std::string_view jagged::baseName(const Call& call) {
  std::string_view name = call.name();
  name.remove_prefix(name.find("::") + 2);
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  return name;
}

bool involvesJagged(const Call& call) {
  if (std::ranges::any_of(call.arguments(), [](const Value& value) { return isJagged(value); })) {
    return true;
  }
  const Row* row = call.name().starts_with("aten::_nested") ? rowOf(call) : nullptr;
  return row != nullptr && row->names == kMakers;
}

Value applyRuleOrLift(const Rule& rule, Call& call) {
  if (!involvesJagged(call)) return applyRule(rule, call);
  const Row* row = rowOf(call);
  if (row == nullptr) refuseOperator(call);
  // A handler may replace arguments, and a view is replayed from the call as it came.
  Call copy = call;
  const Value result = row->handler(rule, copy);
  takeOverEffects(call, copy);
  return result;
}

Tensor castKeepingForm(Tensor x, DType dtype) {
  if (!isJagged(x) || x.dtype() == dtype) return cast(x, dtype);
  if (formOf(x).canPack()) return packedLike(cast(packedOf(x), dtype), x);
  return fromSequences(formOf(x), dtype, [=](Size i) { return cast(sequenceOf(x, i), dtype); });
}

Tensor permuteBack(const Rule& rule, Call call, Tensor updated) {
  const Rule inverse = {[writeBack = rule.writeBack](Call& dense) {
    return writeBack(dense, dense.value(0).tensor());
  }};
  call.replace(0, updated);
  return rearranging(inverse, call).tensor();
}

}  // namespace jit2onnx
