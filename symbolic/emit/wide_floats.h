#pragma once

#include <string_view>

namespace jit2onnx {

/// Refuses if the target computes float64 with the digits of float32. Rules may carry extra digits
/// without asking, but not rely on them for an exact result.
void needFloat64(std::string_view forWhat);
/// Also refuses if only its arithmetic has all the digits, and its functions do not.
void needFloat64Throughout();

}  // namespace jit2onnx
