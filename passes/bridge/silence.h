#pragma once

#include <c10/util/Exception.h>

namespace jit2onnx {

/// While it lives, LibTorch prints no warnings on this thread. They are deprecations of what the
/// model uses, which are no news to someone who is converting it.
class Silence final : c10::WarningHandler {
 public:
  Silence() : guard_(this) {}

 private:
  void process(const c10::Warning& /*warning*/) override {}

  c10::WarningUtils::WarningHandlerGuard guard_;
};

}  // namespace jit2onnx
