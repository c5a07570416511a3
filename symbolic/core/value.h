#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "symbolic/core/scalar.h"
#include "symbolic/core/tensor.h"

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

/// The results of an operator that has several.
inline Value tuple(Values items) { return {Value::Group::Tuple, std::move(items)}; }
inline Value list(Values items) { return {Value::Group::List, std::move(items)}; }

}  // namespace jit2onnx
