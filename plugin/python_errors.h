#pragma once

#include <stdexcept>
#include <string>

#include "jit2onnx/errors.h"

namespace jit2onnx {

/// Only the text of an exception reaches Python. The prefix marks ours, for `export_errors`.
[[noreturn]] inline void rethrowForPython(const Error& error) {
  throw std::runtime_error(std::string("jit2onnx: ") + error.what());
}

}  // namespace jit2onnx
