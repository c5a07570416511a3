#include "plugin/api/progress.h"

#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>

#include "symbolic/support/system.h"

namespace jit2onnx {

Progress::Progress() {
  if (os::errorsGoToTerminal())
    thread_ = std::jthread([this](const std::stop_token& stop) { show(stop); });
}

void Progress::show(const std::stop_token& stop) const {
  using std::chrono::milliseconds;
  constexpr auto kClearLine = "\r\033[K";
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  bool shown = false;
  while (!sleeper.wait_for(lock, stop, milliseconds(shown ? 200 : 1000),
                           [&] { return stop.stop_requested(); })) {
    const int percent = percent_;
    std::cerr << kClearLine << "jit2onnx: " << stage_.load();
    if (percent >= 0) std::cerr << ' ' << percent << '%';
    std::cerr << " (" << (std::chrono::steady_clock::now() - start) / milliseconds(1000) << " s)";
    shown = true;
  }
  if (shown) std::cerr << kClearLine;
}

}  // namespace jit2onnx
