#pragma once

#include <map>
#include <string>

namespace jit2onnx {

/// Whether it is UTF-8, as all of ONNX's strings must be.
bool isText(const std::string& bytes);
/// Throws UsageError unless the user's entries are text, and leave jit2onnx's own keys alone.
void checkMetadata(const std::map<std::string, std::string>& metadata);

}  // namespace jit2onnx
