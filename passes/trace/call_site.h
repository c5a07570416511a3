#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jit2onnx::tracing {

/// The native stack at a call of an operator. A C++ trace has no source lines of its own.
class CallSite {
 public:
  static CallSite here();

  /// Whether an exported function on the stack has `name` in its symbol.
  bool isInside(std::string_view name) const;
  /// A command that prints the source lines of the caller's own frames. Empty if none is known.
  std::string lookUpCommand() const;

 private:
  std::vector<void*> frames_;
};

}  // namespace jit2onnx::tracing
