#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "symbolic/emit/scalar.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// A list whose length is known only at run time. Tensors are held in an ONNX sequence, and
/// numbers in a 1-d tensor.
struct Sequence {
  Tensor data;
};

/// Base of the values that only the walk understands, such as references to mutable tensors.
struct Handle {
  virtual ~Handle() = default;
};

class Value;
using Values = std::vector<Value>;

/// What an operator takes or gives. Values are immutable and cheap to copy.
class Value {
 public:
  /// A dict's items are its keys and values in turn.
  enum class Group : uint8_t { Tuple, List, Dict };

  /// None.
  Value() = default;
  Value(Tensor tensor);
  Value(Scalar scalar) : content_(scalar) {}
  Value(Size size) : content_(Scalar(size)) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Value(T number) : content_(Scalar(number)) {}
  Value(std::string text) : content_(std::move(text)) {}
  Value(Sequence sequence) : content_(sequence) {}
  template <std::derived_from<Handle> T>
  Value(std::shared_ptr<T> handle) : content_(std::shared_ptr<Handle>(std::move(handle))) {}
  Value(Group group, Values items);
  /// Lists.
  Value(const Tensors& tensors);
  Value(const Shape& sizes);

  bool isNone() const { return content_.index() == 0; }
  bool is(Group group) const;
  /// The items of a tuple, list or dict, or null.
  const Values* items() const;
  Group group() const { return std::get<Items>(content_).group; }

  /// The Tensor, Scalar, std::string, Sequence or kind of Handle that this is, or null.
  template <typename T>
  const T* as() const {
    if constexpr (std::derived_from<T, Handle>) {
      const auto* handle = std::get_if<std::shared_ptr<Handle>>(&content_);
      return handle != nullptr && typeid(**handle) == typeid(T)
                 ? static_cast<const T*>(handle->get())
                 : nullptr;
    } else {
      return std::get_if<T>(&content_);
    }
  }

  /// These refuse a value of another kind. As in TorchScript, a tensor of one element is a scalar.
  Tensor tensor() const;
  Scalar scalar() const;
  const std::string& text() const;
  /// The items of a list or tuple whose length is known.
  Values elements() const;

 private:
  struct Items {
    Group group;
    std::shared_ptr<const Values> values;
  };
  std::variant<std::monostate, Scalar, Tensor, std::string, Items, Sequence,
               std::shared_ptr<Handle>>
      content_;
};

/// The first value in `whole`, at any depth, that has no items and passes the test. Or null.
template <typename Test>
const Value* findLeaf(const Value& whole, const Test& test) {
  if (whole.items() == nullptr) return test(whole) ? &whole : nullptr;
  for (const Value& item : *whole.items()) {
    if (const Value* found = findLeaf(item, test)) return found;
  }
  return nullptr;
}

/// The same for tensors. Empty if there is none.
template <typename Test>
Tensor findTensor(const Value& whole, const Test& test) {
  const Value* found = findLeaf(whole, [&](const Value& leaf) {
    return leaf.as<Tensor>() != nullptr && test(leaf.tensor());
  });
  return found == nullptr ? Tensor() : found->tensor();
}

/// `whole`, with each such value replaced by what `convert` makes of it.
template <typename Convert>
Value mapLeaves(const Value& whole, const Convert& convert) {
  if (whole.items() == nullptr) return convert(whole);
  Values items;
  for (const Value& item : *whole.items()) items.push_back(mapLeaves(item, convert));
  return {whole.group(), std::move(items)};
}

/// The results of an operator that has several.
inline Value tuple(Values items) { return {Value::Group::Tuple, std::move(items)}; }
inline Value list(Values items) { return {Value::Group::List, std::move(items)}; }

}  // namespace jit2onnx
