// Operators that make a tensor from numbers.

#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// A fill value alone decides the dtype as a Python number does.
DType defaultType(const Scalar& value) {
  return isFloating(value.dtype()) ? DType::Float32 : value.dtype();
}

/// Registers `name`, `name_like` and `new_name`. Without a value, the call has a `fill_value`.
void addFilled(Registry& rules, const std::string& name, std::optional<Scalar> fixed,
               bool isUninitialized = false) {
  const auto add = [&](const std::string& fullName, Symbolic symbolic) -> Rule& {
    Rule& rule = rules.add("aten::" + fullName, std::move(symbolic)).takes({complex::filling()});
    return isUninitialized ? rule.impure() : rule;
  };
  const auto valueOf = [=](Call& call) { return fixed ? *fixed : call.scalar("fill_value"); };
  add(name,
      [=](Call& call) {
        const Scalar value = valueOf(call);
        return full(call.sizes("size"), value,
                    call.dtypeOr(fixed ? DType::Float32 : defaultType(value)));
      })
      .contiguous()
      .takes({jagged::filling()});
  add(name + "_like",
      [=](Call& call) {
        const Tensor x = call.tensor("self");
        return fullLike(x, valueOf(call), call.dtypeOr(x.dtype()));
      })
      .readsTypeOf({"self"})
      .pointwise()
      .takes({jagged::elementwise()});
  add("new_" + name,
      [=](Call& call) {
        return full(call.sizes("size"), valueOf(call), call.dtypeOr(call.tensor("self").dtype()));
      })
      .readsTypeOf({"self"})
      .contiguous()
      .takes({jagged::filling()});
}

Tensor emptyWithLayout(Call& call) {
  call.ignore({"stride", "physical_layout"});
  const DType usual = call.has("self") ? call.tensor("self").dtype() : DType::Float32;
  return full(call.sizes("size"), 0, call.dtypeOr(usual));
}

std::optional<DType> elementType(const Value& data) {
  if (const auto* sequence = data.as<Sequence>()) return sequence->data.dtype();
  if (data.items() == nullptr) return data.scalar().dtype();
  return data.items()->empty() ? std::nullopt : elementType(data.items()->front());
}

Tensor fromNested(const Value& data, DType dtype) {
  if (const auto* sequence = data.as<Sequence>()) return cast(sequence->data, dtype);
  if (data.items() == nullptr) return data.scalar().tensor(dtype);
  Tensors rows;
  for (const Value& item : *data.items()) rows.push_back(fromNested(item, dtype));
  return rows.empty() ? full({0}, 0, dtype) : stack(rows, 0);
}

Tensor tensor(Call& call) {
  const Value& data = call.value(0);
  const std::optional<DType> element = elementType(data);
  require(element || call.has("dtype"), "the dtype of an empty list must be given");
  const DType inferred =
      element == DType::Float64 ? DType::Float32 : element.value_or(DType::Float32);
  return fromNested(data, call.dtypeOr(inferred));
}

}  // namespace

void addFactories(Registry& rules) {
  addFilled(rules, "zeros", 0);
  addFilled(rules, "empty", 0, /*isUninitialized=*/true);
  addFilled(rules, "ones", 1);
  addFilled(rules, "full", std::nullopt);
  for (const char* name :
       {"aten::empty_strided", "aten::new_empty_strided", "aten::empty_permuted"}) {
    rules.add(name, emptyWithLayout).readsTypeOf({"self"}).impure();
  }
  rules.add("aten::tensor", tensor).contiguous().takes({jagged::rearranging()});
  rules.add("aten::as_tensor", tensor).contiguous().takes({jagged::converting()});
  rules
      .add("aten::scalar_tensor",
           [](Call& call) { return call.scalar("s").tensor(call.dtypeOr(DType::Float32)); })
      .contiguous()
      .takes({jagged::rearranging()});
  rules
      .add("aten::zero",
           [](Call& call) { return fullLike(call.tensor("self"), 0, call.tensor("self").dtype()); })
      .readsTypeOf({"self"})
      .takes({complex::filling(), jagged::elementwise()});
  rules
      .add("aten::fill",
           [](Call& call) {
             const Tensor x = call.tensor("self");
             return expandLike(asTensor(call.value("value"), x.dtype()), x);
           })
      .readsTypeOf({"self"})
      .takes({complex::linear("value"), quantized::atSameScale(), jagged::elementwise()});
}

}  // namespace jit2onnx
