#include "symbolic/emit/value.h"

#include "symbolic/emit/slicing.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

Value::Value(Tensor tensor) {
  if (tensor) content_ = tensor;
}

Value::Value(Group group, Values items)
    : content_(Items{group, std::make_shared<const Values>(std::move(items))}) {}

Value::Value(const Tensors& tensors) : Value(Group::List, {tensors.begin(), tensors.end()}) {}
Value::Value(const Shape& sizes) : Value(Group::List, {sizes.begin(), sizes.end()}) {}

bool Value::is(Group group) const { return items() != nullptr && this->group() == group; }

const Values* Value::items() const {
  const auto* items = std::get_if<Items>(&content_);
  return items == nullptr ? nullptr : items->values.get();
}

Tensor Value::tensor() const {
  requireAs(RefusalKind::Argument, as<Tensor>() != nullptr,
            "this overload is not supported: a tensor was expected");
  return *as<Tensor>();
}

Scalar Value::scalar() const {
  if (const auto* tensor = as<Tensor>()) return Scalar::of(*tensor);
  requireAs(RefusalKind::Argument, as<Scalar>() != nullptr,
            "this overload is not supported: a real number was expected");
  return *as<Scalar>();
}

const std::string& Value::text() const {
  require(as<std::string>() != nullptr, "a string that is known at export time was expected");
  return *as<std::string>();
}

Values Value::elements() const {
  if (items() != nullptr) return *items();
  const auto* sequence = as<Sequence>();
  requireAs(RefusalKind::Argument, sequence != nullptr,
            "this overload is not supported: a list was expected");
  const Tensor data = sequence->data;
  require(!data.isSequence() && data.size(0).known(),
          "it needs a list whose length is known at export time");
  Values numbers;
  for (int64_t i = 0; i < data.size(0).value(); ++i) {
    numbers.emplace_back(Scalar::of(select(data, 0, i)));
  }
  return numbers;
}

}  // namespace jit2onnx
