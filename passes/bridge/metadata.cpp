#include "passes/bridge/metadata.h"

#include <nlohmann/json.hpp>

#include "jit2onnx/errors.h"

namespace jit2onnx {

bool isText(const std::string& bytes) try {
  return !nlohmann::json(bytes).dump().empty();
} catch (const nlohmann::json::type_error&) {
  return false;
}

void checkMetadata(const std::map<std::string, std::string>& metadata) {
  for (const auto& [key, value] : metadata) {
    if (key.empty()) throw UsageError("a metadata key is empty");
    if (!isText(key)) throw UsageError("a metadata key is not UTF-8 text");
    if (!isText(value)) throw UsageError("the metadata for '" + key + "' is not UTF-8 text");
    if (key.starts_with("jit2onnx.")) {
      throw UsageError("the metadata key '" + key +
                       "' starts with 'jit2onnx.', as those of the exporter do; choose another");
    }
  }
}

}  // namespace jit2onnx
