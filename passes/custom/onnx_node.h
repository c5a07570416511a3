#pragma once

// Nodes that are ONNX already: a user's own pass, or a symbolic written in Python, has made them.

#include <torch/csrc/jit/ir/ir.h>

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// Whether it is an `onnx::` node, or a `domain::Type` for which PyTorch has no operator.
bool isOnnxNode(const torch::jit::Node& node);

/// Takes sizes between TorchScript's types and ours, so that one that goes round stays itself.
class TypeBridge {
 public:
  c10::TypePtr toTorchType(const TensorType& type);
  /// Empty unless it is a tensor's type that has a dtype.
  std::optional<TensorType> fromTorchType(const c10::TypePtr& type) const;

 private:
  std::map<c10::ShapeSymbol, Size> sizes_;
};

/// Emits the node on these snapshots of its inputs. A standard node is checked against its schema
/// at the target opset. A custom one's outputs have the types that they have in `node`.
Values emitOnnxNode(const torch::jit::Node& node, const Values& inputs,
                    const TypeBridge& types = {});

}  // namespace jit2onnx
