#pragma once

#include <cstdint>
#include <functional>

namespace jit2onnx {

struct SaveOptions {
  /// Puts the weights in "<model>.data" beside the model. Above 2 GiB that happens anyway.
  bool externalData = false;
  /// Called as the weights are written, with the bytes done and the bytes in all.
  std::function<void(int64_t, int64_t)> progress = nullptr;
};

}  // namespace jit2onnx
