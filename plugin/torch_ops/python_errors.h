#pragma once

#include <stdexcept>
#include <string>

#include "jit2onnx/errors.h"

namespace jit2onnx {

/// Only the text of an exception reaches Python. The prefixes mark ours, for `export_errors`.
[[noreturn]] inline void rethrowForPython(const Error& error) {
  const bool isInternal = dynamic_cast<const InternalError*>(&error) != nullptr;
  throw std::runtime_error(std::string(isInternal ? "jit2onnx (bug): " : "jit2onnx: ") +
                           error.what());
}

}  // namespace jit2onnx
