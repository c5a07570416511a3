#pragma once

#include <string>

#include "symbolic/support/refusal.h"

namespace c10 {
struct TensorImpl;
}

namespace jit2onnx {

/// What the placeholders of one run of a composite kernel have been asked.
struct Questions {
  /// The first that had no answer. It is kept here, as the kernel may catch what was thrown.
  std::string unanswered;
  /// A placeholder that was said not to be contiguous because that is not known. The answer is
  /// harmless only if the kernel's next call is `contiguous()` on it.
  const c10::TensorImpl* presumedStrided = nullptr;
  /// After the run, the graph that the placeholders point into may be gone.
  bool isOver = false;

  [[noreturn]] void decline(const std::string& why) {
    if (unanswered.empty()) unanswered = why;
    refuse(why);
  }
  void checkRunning() const { require(!isOver, "it keeps a value from one call to the next"); }
};

}  // namespace jit2onnx
