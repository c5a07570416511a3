#pragma once

#include <string_view>

namespace jit2onnx {

/// Whether the result of this ONNX operator has the shape that all its inputs broadcast to.
bool broadcasts(std::string_view type);

}  // namespace jit2onnx
