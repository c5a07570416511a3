#pragma once

// A node of a custom domain is an `onnx::` node with these two attributes, which the serializer
// takes off. In the draft its type is "domain::Type", so that no pass takes it for ONNX's own.

namespace jit2onnx {

inline constexpr auto kDomainAttribute = "onnx_domain";
inline constexpr auto kDomainVersionAttribute = "onnx_domain_version";

}  // namespace jit2onnx
