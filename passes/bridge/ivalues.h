#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>

#include <map>
#include <unordered_map>

#include "passes/program/memory.h"

namespace jit2onnx {

/// Converts between LibTorch's values and the walk's. It reads the module and never writes to it:
/// attributes and weights get cells of their own on first use.
class IValues {
 public:
  explicit IValues(Memory& memory) : memory_(memory) {}

  /// The root module. This also learns its weights' `state_dict` names. With `hideWeights`, the
  /// walk does not see their content, so nothing is computed from it.
  Value module(const c10::IValue& root, bool hideWeights);
  struct HiddenWeight {
    std::string name;
    at::Tensor value;
    Tensor tensor = {};  // Empty if the walk never met it.
  };
  /// In the module's order.
  const std::vector<HiddenWeight>& hiddenWeights() const { return hidden_; }
  /// A constant of the graph, a default or a fixed argument.
  Value literal(const c10::IValue& value) { return imported(value, nullptr); }
  /// What an operator gave, in the form in which a rule would give it.
  Value result(const c10::IValue& value, const std::string& weightName);
  Cell& attribute(const Opaque& object, const std::string& name);

  /// Whether a snapshot is known throughout.
  static bool isKnown(const Value& snapshot);
  static c10::IValue exported(const Value& snapshot, const c10::TypePtr& type);

 private:
  /// With a path, the value belongs to the module and outlives the call.
  Value imported(const c10::IValue& value, const std::string* path);
  Value importedItems(const c10::IValue& value, const std::string* path);
  Value tensor(const at::Tensor& value, const std::string* path);
  Value opaque(const c10::IValue& value, const std::string& path = {});
  void learnNames(const c10::ivalue::Object& object, const std::string& prefix, bool hideWeights);
  Tensor contentOf(const at::Tensor& value, const std::string& name);

  struct Storage {
    Cell* token = nullptr;  // Different views of one storage are all linked to it.
    std::vector<std::pair<at::Tensor, Value>> tensors;
  };

  Memory& memory_;
  std::unordered_map<const void*, std::string> names_;
  std::vector<HiddenWeight> hidden_;
  std::unordered_map<std::string, size_t> hiddenByName_;
  std::unordered_map<const void*, Storage> storages_;
  std::unordered_map<const void*, Value> objects_;
  Values constants_;
  std::map<std::pair<const Opaque*, std::string>, Cell*> attributes_;
};

}  // namespace jit2onnx
