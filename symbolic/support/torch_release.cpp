#include "symbolic/support/torch_release.h"

#include <torch/version.h>

#include <utility>

namespace jit2onnx {

bool isTorchAtLeast(int major, int minor) {
  return std::pair(TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR) >= std::pair(major, minor);
}

}  // namespace jit2onnx
