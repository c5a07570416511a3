#pragma once

// The parts of a draft graph. draft.h has the whole.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbolic/ir/attribute.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Block;
struct Constant;
struct Jagged;
struct Node;

struct TensorInfo {
  int id;
  TensorType type;
  Shape shape;  // `type.dims`, with a symbol for each size that is unknown.
  Block* block;
  Node* producer = nullptr;  // Null for inputs, weights and literals.
  size_t position = 0;       // Among the producer's outputs, or the block's inputs.
  std::shared_ptr<const Constant> constant = nullptr;
  /// Whether the model computes this constant from others, rather than storing it.
  bool unfolded = false;
  /// For a 0-d int64 tensor, the expression that it holds. Traces do their size arithmetic on such.
  std::optional<Size> integer = std::nullopt;
  std::shared_ptr<const Jagged> jagged = nullptr;  // See symbolic/forms/jagged/jagged.h.
};

struct Node {
  std::string type;
  Tensors inputs = {};
  Attributes attributes = {};
  Tensors outputs = {};
  std::vector<Block*> blocks = {};  // Then and else for an If; the body for a Loop.
  const std::string* modulePath = nullptr;
  /// It only holds the parts of a tensor that ONNX lacks, and must not be live in the end.
  bool isPlaceholder = false;
  /// False while it lies ahead of a Rewriter, where new nodes cannot read its outputs.
  bool placed = true;

  /// The attribute's value, or null if it is absent.
  template <typename T>
  const T* find(std::string_view name) const {
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->content);
  }
};

/// A Loop's first two inputs are its limits. Its body takes them too, and gives the second back.
inline constexpr size_t kLoopLimits = 2;

struct Block {
  Block* parent = nullptr;
  int depth = 0;
  /// Whether nodes are going into this block or one nested in it. Only then are its values visible.
  bool open = false;
  Node* owner = nullptr;
  Tensors inputs = {};
  std::vector<Node*> nodes = {};
  Tensors outputs = {};
};

/// The node that made `tensor`, if it is a `type` node.
inline const Node* producerIf(Tensor tensor, std::string_view type) {
  const Node* node = tensor.info().producer;
  return node != nullptr && node->type == type ? node : nullptr;
}

}  // namespace jit2onnx
