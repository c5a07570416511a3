// PyTorch's fused layers. Their projections run once on the packed tokens, and only the attention
// itself on each sequence.

#include "symbolic/algorithms/attention_layers.h"
#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/lifting.h"
#include "symbolic/forms/jagged/probe.h"
#include "symbolic/rule.h"

namespace jit2onnx::jagged {
namespace {

const JaggedForm& tokenForm(Call& call) {
  require(!call.has("mask"), "a jagged batch has no padding, and takes no mask here");
  call.ignore({"mask_type"});
  const JaggedForm& form = formOf(call.value(0).tensor());
  require(form.single.size() == 3 && form.hasPlainBatch() && form.batchAxis == 0 &&
              form.jaggedAxis() == 1,
          "it needs the batch on axis 0, and axis 1 to be the jagged one");
  return form;
}

/// Runs `layer` on the packed tokens, with an attention that stays within each sequence.
Tensor onTokens(Call& call, Tensor (*layer)(Call&, const Attend&)) {
  const JaggedForm tokens = tokenForm(call);
  const Attend attend = [&](Tensor query, Tensor key, Tensor value) {
    JaggedForm heads = {tokens.count, query.shape(), 0};
    heads.single[2] = tokens.length();
    const Tensors parts = {fromPacked(heads, query), fromPacked(heads, key),
                           fromPacked(heads, value)};
    return packedOf(fromSequences(heads, query.dtype(), [&](Size i) {
      const Tensor own = sequenceOf(parts[0], i);
      return matmul(attentionWeights(own, sequenceOf(parts[1], i), defaultScale(own), {}),
                    sequenceOf(parts[2], i));
    }));
  };
  Call packed = withDenseArguments(call, packedOf, std::identity());
  const Tensor result = layer(packed, attend);
  takeOverEffects(call, packed);
  return fromPacked(tokens, result);
}

}  // namespace

Value multiHeadAttention(const Rule& rule, Call& call) {
  tokenForm(call);
  AxisRoles roles = {.mixed = {-2, -1}, .pairing = AxisRoles::Pairing::Exact};
  for (const size_t position : {0, 1, 2}) roles.add(call, position);
  // This checks the arguments, and gives the weights in case they are used.
  const Values results = lift(rule, call, roles).elements();
  return tuple({onTokens(call, fusedAttention), results.at(1)});
}

Value encoderLayer(const Rule& /*rule*/, Call& call) { return onTokens(call, fusedEncoderLayer); }

}  // namespace jit2onnx::jagged
