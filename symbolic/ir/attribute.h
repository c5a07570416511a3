#pragma once

#include <concepts>
#include <string>
#include <variant>
#include <vector>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// A named setting of an ONNX node. A Tensor must be a constant; a DType becomes its ONNX code.
struct Attribute {
  using Content = std::variant<int64_t, double, std::string, Ints, std::vector<double>,
                               std::vector<std::string>, Tensor, TensorType>;

  template <std::integral T>
  Attribute(std::string name, T value)
      : name(std::move(name)), content(static_cast<int64_t>(value)) {}
  Attribute(std::string name, DType value) : Attribute(std::move(name), onnxCode(value)) {}
  Attribute(std::string name, Content value) : name(std::move(name)), content(std::move(value)) {}

  std::string name;
  Content content;
};

using Attributes = std::vector<Attribute>;

}  // namespace jit2onnx
