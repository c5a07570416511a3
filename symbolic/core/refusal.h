#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace jit2onnx {

/// Thrown where something cannot be converted. The walk adds the operator and its source line.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& reason, int neededOpset = 0)
      : std::runtime_error(reason), neededOpset_(neededOpset) {}

  /// The opset that would lift this refusal, or 0 if none would.
  int neededOpset() const { return neededOpset_; }

 private:
  int neededOpset_;
};

/// Thrown where PyTorch itself is sure to raise. Such a path is outside the promise, and is
/// dropped.
class ModelRaises : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Refusal(message(parts...));
}

template <typename... Parts>
void require(bool condition, const Parts&... otherwise) {
  if (!condition) refuse(otherwise...);
}

}  // namespace jit2onnx
