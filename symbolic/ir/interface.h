#pragma once

#include <map>
#include <string>
#include <vector>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Port {
  std::string name;
  Tensor tensor;
};

/// The inputs and outputs of the ONNX model.
struct Interface {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The free sizes that have names.
  std::map<std::string, Size> axes;
};

}  // namespace jit2onnx
