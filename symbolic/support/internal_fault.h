#pragma once

#include <optional>
#include <stdexcept>
#include <variant>

#include "symbolic/support/message.h"

namespace jit2onnx {

/// A bug of ours. It is no Refusal, so nothing falls back on another way or carries on without the
/// value: it ends the export, and asks for a report.
class InternalFault : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

template <typename... Parts>
void ensure(bool condition, const Parts&... otherwise) {
  if (!condition) throw InternalFault(message(otherwise...));
}

/// Whether it is one of those, or the standard library's way of saying the same.
inline bool isInternalFault(const std::exception& error) {
  return dynamic_cast<const std::logic_error*>(&error) != nullptr ||
         dynamic_cast<const std::bad_optional_access*>(&error) != nullptr ||
         dynamic_cast<const std::bad_variant_access*>(&error) != nullptr;
}

}  // namespace jit2onnx
