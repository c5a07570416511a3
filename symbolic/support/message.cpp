#include "symbolic/support/message.h"

#include <c10/util/Exception.h>

namespace jit2onnx {

std::string messageOf(const std::exception& error) {
  const auto* torchError = dynamic_cast<const c10::Error*>(&error);
  return torchError != nullptr ? torchError->what_without_backtrace() : error.what();
}

}  // namespace jit2onnx
