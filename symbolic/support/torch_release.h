#pragma once

namespace jit2onnx {

/// Of the LibTorch that this is built for. Where releases compute differently, the file follows it.
bool isTorchAtLeast(int major, int minor);

}  // namespace jit2onnx
