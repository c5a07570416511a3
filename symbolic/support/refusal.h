#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "symbolic/support/message.h"

namespace jit2onnx {

/// What code may ask about a refusal. Its wording is for the user alone.
enum class RefusalKind : uint8_t {
  Unsupported,  // This use of the operator or construct does not convert.
  NoRule,       // Nothing says what the operator means in ONNX.
  Argument,     // The rule does not cover this overload, or this value of an argument.
  Opset,        // A later opset would convert it.
  Target,       // The target's runtime lacks what it needs.
  Misfit,       // PyTorch, too, would reject tensors of these shapes or dtypes.
  // A misfit, and not ModelRaises, so that a faulty rule can never make the walk drop a branch.
  BadAxis,
  Limit,  // The export has grown past one of its limits.
};

/// Thrown where something cannot be converted. The walk adds the operator and its source line.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& reason, int neededOpset = 0)
      : std::runtime_error(reason),
        kind_(neededOpset == 0 ? RefusalKind::Unsupported : RefusalKind::Opset),
        neededOpset_(neededOpset) {}
  Refusal(RefusalKind kind, const std::string& reason) : std::runtime_error(reason), kind_(kind) {}

  RefusalKind kind() const { return kind_; }
  /// The opset that would lift this refusal, or 0 if none would.
  int neededOpset() const { return neededOpset_; }
  /// The same refusal, with more said after its reason.
  Refusal followedBy(const std::string& more) const {
    Refusal longer(kind_, what() + more);
    longer.neededOpset_ = neededOpset_;
    return longer;
  }

 private:
  RefusalKind kind_;
  int neededOpset_ = 0;
};

/// Thrown where PyTorch itself is sure to raise. Such a path is outside the promise, and is
/// dropped.
class ModelRaises : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
[[noreturn]] void refuseAs(RefusalKind kind, const Parts&... parts) {
  throw Refusal(kind, message(parts...));
}

template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  refuseAs(RefusalKind::Unsupported, parts...);
}

template <typename... Parts>
void requireAs(RefusalKind kind, bool condition, const Parts&... otherwise) {
  if (!condition) refuseAs(kind, otherwise...);
}

template <typename... Parts>
void require(bool condition, const Parts&... otherwise) {
  if (!condition) refuse(otherwise...);
}

}  // namespace jit2onnx
