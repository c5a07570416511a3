#pragma once

#include <string>

#include "symbolic/ir/graph.h"

namespace jit2onnx {

/// Equal for nodes of the same type and attributes.
std::string operatorKey(const Node& node);
/// Equal for requests to emit the same node on the same inputs.
std::string callKey(const Node& node, size_t outputs, const std::vector<TensorType::Dims>& dims);

}  // namespace jit2onnx
