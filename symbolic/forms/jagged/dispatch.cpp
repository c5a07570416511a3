#include "symbolic/forms/jagged/dispatch.h"

#include "symbolic/forms/jagged/handlers.h"
#include "symbolic/forms/jagged/probe.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

[[noreturn]] void refuseOperator(const Call& call) {
  const auto describe = [](Tensor x) {
    const Ints axes = formOf(x).jaggedAxes();
    requireAs(RefusalKind::Argument, axes.empty(),
              "it is not supported on jagged tensors, and axis ", axes.empty() ? 0 : axes[0],
              " of this one is jagged; use to_padded_tensor first");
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
  return std::ranges::any_of(call.arguments(), [](const Value& value) { return isJagged(value); });
}

Value applyRuleOrLift(const Rule& rule, Call& call) {
  if (!involvesJagged(call)) return applyRule(rule, call);
  const FormAdapter* adapter = rule.adapterFor(TensorForm::Jagged);
  if (adapter == nullptr) refuseOperator(call);
  // An adapter may replace arguments, and a view is replayed from the call as it came.
  Call copy = call;
  const Value result = adapter->apply(rule, copy);
  takeOverEffects(call, copy);
  return result;
}

Tensor castKeepingForm(Tensor x, DType dtype) {
  if (!isJagged(x) || x.dtype() == dtype) return cast(x, dtype);
  if (formOf(x).canPack()) return packedLike(cast(packedOf(x), dtype), x);
  return fromSequences(formOf(x), dtype, [=](Size i) { return cast(sequenceOf(x, i), dtype); });
}

Tensor permuteBack(const Rule& rule, Call call, Tensor updated) {
  Rule inverse = rule;
  inverse.symbolic = [writeBack = rule.writeBack](Call& dense) {
    return writeBack(dense, dense.value(0).tensor());
  };
  call.replace(0, updated);
  return jagged::rearranging(inverse, call).tensor();
}

}  // namespace jit2onnx
