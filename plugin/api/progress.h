#pragma once

#include <atomic>
#include <thread>

namespace jit2onnx {

/// Once the work has taken a second, keeps one line of the terminal up to date, and clears it at
/// the end. It prints nothing unless standard error is a terminal.
class Progress {
 public:
  Progress();

  /// `stage` is a literal. A negative percentage is not shown.
  void report(const char* stage, int percent = -1) {
    stage_ = stage;
    percent_ = percent;
  }
  void report(const char* stage, int64_t done, int64_t total) {
    report(stage, total > 0 ? static_cast<int>(100 * done / total) : 0);
  }
  /// For `VerifyOptions::progress`.
  auto callback() {
    return [this](const char* stage, int64_t done, int64_t total) { report(stage, done, total); };
  }

 private:
  void show(const std::stop_token& stop) const;

  std::atomic<const char*> stage_ = "";
  std::atomic<int> percent_ = -1;
  std::jthread thread_;
};

}  // namespace jit2onnx
