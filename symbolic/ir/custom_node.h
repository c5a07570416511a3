#pragma once

// A node of a custom domain is an `onnx::` node with these two attributes, which the serializer
// takes off. In the draft its type is "domain::Type", so that no pass takes it for ONNX's own.

#include "symbolic/ir/graph.h"

namespace jit2onnx {

inline constexpr auto kDomainAttribute = "onnx_domain";
inline constexpr auto kDomainVersionAttribute = "onnx_domain_version";

inline bool isCustomNode(const Node& node) { return node.type.find(':') != std::string::npos; }

}  // namespace jit2onnx
