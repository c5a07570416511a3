#pragma once

#include "symbolic/emit/value.h"
#include "symbolic/support/limits.h"

namespace jit2onnx {

/// A step is one TorchScript node, or one item of a list or dict that is built or read whole.
inline constexpr int64_t kMostSteps = 4'000'000;

/// Counts the work of one walk. A short program can ask for any amount: calls that double at each
/// level, lists that double on each trip, loops within loops.
class Budget {
 public:
  void spend(int64_t steps) {
    spent_ += steps;
    if (spent_ > kMostSteps) throw OverLimit(kMostSteps, "steps");
  }

  /// For the content of a new container, which is kept until the export ends.
  void spendOnKept(const Value& content) { spend(itemCount(content)); }
  /// For content that replaces other content. Appending copies the list, but that is quick.
  void spendOnReplacing(const Value& content) {
    constexpr int64_t kCopiesInAStep = 16;
    const int64_t count = itemCount(content);
    if (count > kMostSteps) throw OverLimit(kMostSteps, "steps");
    spend(count / kCopiesInAStep);
  }

 private:
  static int64_t itemCount(const Value& content) {
    return content.items() == nullptr ? 0 : std::ssize(*content.items());
  }

  int64_t spent_ = 0;
};

}  // namespace jit2onnx
