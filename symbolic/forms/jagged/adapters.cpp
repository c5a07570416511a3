#include "symbolic/forms/jagged/adapters.h"

#include "symbolic/forms/jagged/dispatch.h"
#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/rule.h"

namespace jit2onnx::jagged {
namespace {

Value ruleAlone(const Rule& rule, Call& call) { return applyRule(rule, call); }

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

Value onConversion(const Rule& rule, Call& call) {
  if (call.has("other")) {
    call.replace(*call.positionOf("other"), constant(0, call.tensor("other").dtype()));
  }
  return involvesJagged(call) ? elementwise(rule, call) : applyRule(rule, call);
}

Value normalizingLast(const Rule& rule, Call& call) {
  return alongLast(rule, call, std::ssize(call.sizes("normalized_shape")));
}

Value onPadding(const Rule& rule, Call& call) {
  Shape amounts = call.sizes(call.has("pad") ? "pad" : "padding");
  while (!amounts.empty() && amounts.back() == 0) amounts.pop_back();
  return alongLast(rule, call, (std::ssize(amounts) + 1) / 2);
}

Value onBatchNorm(const Rule& rule, Call& call) {
  return call.flag("training") ? alongLast(rule, call, call.value(0).tensor().rank())
                               : alongChannels(rule, call);
}

Value onPrelu(const Rule& rule, Call& call) {
  return call.tensor("weight").numel() == 1 ? alongLast(rule, call, 0) : alongChannels(rule, call);
}

FormAdapter adapter(Value (*handler)(const Rule&, Call&)) { return {TensorForm::Jagged, handler}; }

}  // namespace

FormAdapter asItIs() { return adapter(ruleAlone); }
FormAdapter answeringIsNested() { return adapter(isNested); }
FormAdapter answeringLayout() { return adapter(layout); }
FormAdapter answeringElementCount() { return adapter(elementTotal); }
FormAdapter answeringSameSize() { return adapter(sameSize); }
FormAdapter answeringItem() { return adapter(heldLength); }
FormAdapter elementwise() { return adapter(elementwise); }
FormAdapter converting() { return adapter(onConversion); }
FormAdapter rearranging() { return adapter(rearranging); }
FormAdapter alongAxes() { return adapter(alongAxes); }
FormAdapter reducing() { return adapter(reducing); }
FormAdapter normalizing() { return adapter(normalizing); }
FormAdapter picking() { return adapter(picking); }
FormAdapter concatenating() { return adapter(concatenating); }
FormAdapter reshaping() { return adapter(reshaping); }
FormAdapter expanding() { return adapter(expanding); }
FormAdapter repeating() { return adapter(repeating); }
FormAdapter filling() { return adapter(filling); }
FormAdapter stacking() { return adapter(joining); }
FormAdapter indexing() { return adapter(indexing); }
FormAdapter padding() { return adapter(onPadding); }
FormAdapter convolving() { return adapter(convolving); }
FormAdapter layerNorm() { return adapter(normalizingLast); }
FormAdapter batchNorm() { return adapter(onBatchNorm); }
FormAdapter prelu() { return adapter(onPrelu); }
FormAdapter matrixProduct() { return adapter(matrixProduct); }
FormAdapter outer() { return adapter(outer); }
FormAdapter einsum() { return adapter(einsum); }
FormAdapter attention() { return adapter(attention); }
FormAdapter multiHeadAttention() { return adapter(multiHeadAttention); }
FormAdapter encoderLayer() { return adapter(encoderLayer); }

FormAdapter alongLast(int64_t count) {
  return {TensorForm::Jagged,
          [=](const Rule& rule, Call& call) { return alongLast(rule, call, count); }};
}

FormAdapter afterFirst(int64_t count) {
  return {TensorForm::Jagged, [=](const Rule& rule, Call& call) {
            return alongLast(rule, call, call.value(0).tensor().rank() - count);
          }};
}

}  // namespace jit2onnx::jagged
