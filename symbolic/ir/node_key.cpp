#include "symbolic/ir/node_key.h"

#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

void appendToKey(std::string& key, int64_t value) { appendKey(key, value); }
void appendToKey(std::string& key, double value) { appendKey(key, value); }
void appendToKey(std::string& key, const std::string& text) { (key += text) += '\0'; }
void appendToKey(std::string& key, Tensor tensor) {
  appendKey(key, tensor ? tensor.info().id : -1);
}
void appendToKey(std::string& key, const std::optional<Size>& size) {
  appendKey(key, size.value_or(-1));
}
template <typename T>
void appendToKey(std::string& key, const std::vector<T>& values) {
  appendKey(key, values.size());
  for (const T& value : values) appendToKey(key, value);
}
void appendToKey(std::string& key, const TensorType& type) {
  appendKey(key, type.dtype);
  if (type.dims) appendToKey(key, *type.dims);
}

}  // namespace

std::string operatorKey(const Node& node) {
  std::string key;
  appendToKey(key, node.type);
  for (const Attribute& attribute : node.attributes) {
    appendToKey(key, attribute.name);
    std::visit([&](const auto& value) { appendToKey(key, value); }, attribute.content);
  }
  return key += '\0';
}

std::string callKey(const Node& node, size_t outputs, const std::vector<TensorType::Dims>& dims) {
  std::string key = operatorKey(node);
  appendKey(key, outputs);
  appendToKey(key, node.inputs);
  appendToKey(key, dims);
  return key;
}

}  // namespace jit2onnx
