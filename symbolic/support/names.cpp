#include "symbolic/support/names.h"

#include <ranges>

namespace jit2onnx {

std::vector<std::string_view> splitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

std::string childPath(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

bool isPyTorchOperator(std::string_view name) {
  static const NameSet kNamespaces(
      "aten prim prims quantized _quantized quantization prepacked mkldnn onednn mkldnn_prepacked "
      "sparse profiler");
  return kNamespaces.contains(name.substr(0, name.find("::")));
}

}  // namespace jit2onnx
