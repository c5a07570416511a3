#pragma once

namespace jit2onnx {

/// Defines the classes and operators that `optimize_for_mobile` leaves in an archive, if this
/// LibTorch was built without XNNPACK and so lacks them. They run as the layers that they replaced.
void defineMobileOperators();

}  // namespace jit2onnx
