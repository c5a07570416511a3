#pragma once

// What we ask of libonnx, without its headers.

#include <cstdint>
#include <string>
#include <vector>

#include "symbolic/ir/graph.h"

namespace onnx {
class OpSchema;
}

namespace jit2onnx {

class DTypeSet {
 public:
  void insert(DType dtype) { bits_ |= 1U << static_cast<unsigned>(dtype); }
  bool contains(DType dtype) const { return ((bits_ >> static_cast<unsigned>(dtype)) & 1U) != 0; }

 private:
  uint32_t bits_ = 0;
};

/// One version of an ONNX operator.
struct OnnxSchema {
  struct Parameter {
    std::string name;
    std::string typeVariable;
    DTypeSet dtypes;
  };
  const ::onnx::OpSchema* definition;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;

  /// A variadic parameter serves every position from its own on.
  const Parameter& input(size_t i) const { return inputs[std::min(i, inputs.size() - 1)]; }
  const Parameter& output(size_t i) const { return outputs[std::min(i, outputs.size() - 1)]; }
  bool hasAttribute(const std::string& name) const;

  /// Checks the node, and infers the types of its outputs. Refuses inputs that do not suit it.
  std::vector<TensorType> infer(const Node& node, size_t outputCount) const;
};

/// Null if the operator does not exist at that opset, or is deprecated there.
const OnnxSchema* findOnnxSchema(const std::string& type, int opset);

}  // namespace jit2onnx
