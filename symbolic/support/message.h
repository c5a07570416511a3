#pragma once

#include <exception>
#include <sstream>
#include <string>

namespace jit2onnx {

template <typename... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// What an exception says, without the backtrace that LibTorch adds to its own.
std::string messageOf(const std::exception& error);

}  // namespace jit2onnx
