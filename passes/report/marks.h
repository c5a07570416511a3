#pragma once

// What a reader notes on the nodes of a graph that it writes, for the walk to report.

#include <torch/csrc/jit/ir/ir.h>

namespace jit2onnx {

/// A flat graph has no calls that would tell which module a node is of.
inline c10::Symbol modulePathAttribute() {
  static const c10::Symbol kName = c10::Symbol::attr("jit2onnx_module");
  return kName;
}

inline void setModulePath(torch::jit::Node& node, std::string path) {
  node.s_(modulePathAttribute(), std::move(path));
}

/// Null if the node has none of its own.
inline const std::string* modulePathOf(const torch::jit::Node& node) {
  return node.hasAttribute(modulePathAttribute()) ? &node.s(modulePathAttribute()) : nullptr;
}

/// An operator that the reader has no TorchScript for. A node of `refusedKind` stands in its place.
struct RefusedOperator {
  std::string name;
  std::string reason;
  bool lacksRule = false;
};

inline c10::Symbol refusedKind() {
  static const c10::Symbol kKind = c10::Symbol::fromQualString("jit2onnx::refused");
  return kKind;
}

inline void markRefused(torch::jit::Node& node, const RefusedOperator& refused) {
  node.ss_(c10::attr::name, {refused.name, refused.reason});
  node.i_(c10::attr::value, refused.lacksRule ? 1 : 0);
}

inline std::optional<RefusedOperator> refusedOperatorOf(const torch::jit::Node& node) {
  if (node.kind() != refusedKind()) return std::nullopt;
  const std::vector<std::string>& texts = node.ss(c10::attr::name);
  return RefusedOperator{texts.at(0), texts.at(1), node.i(c10::attr::value) != 0};
}

/// Such as "aten::add".
inline std::string operatorNameOf(const torch::jit::Node& node) {
  const std::optional<RefusedOperator> refused = refusedOperatorOf(node);
  return refused ? refused->name : node.kind().toQualString();
}

}  // namespace jit2onnx
