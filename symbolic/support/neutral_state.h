#pragma once

#include <functional>
#include <memory>

namespace jit2onnx {

/// While it lives, LibTorch computes on this thread as it does in a new process, and without
/// gradients: the caller's autocast, inference mode, dispatch and function modes, tracer, default
/// dtype and floating-point modes are set aside.
class NeutralState {
 public:
  NeutralState();
  ~NeutralState();
  NeutralState(const NeutralState&) = delete;
  NeutralState& operator=(const NeutralState&) = delete;

  /// Runs the caller's own code in the state that was set aside.
  void asCaller(const std::function<void()>& action);

 private:
  class Guards;
  std::unique_ptr<Guards> guards_;
};

/// Whether the host has a default dtype other than float32, be it set aside or not.
bool hasOtherDefaultDType();

}  // namespace jit2onnx
