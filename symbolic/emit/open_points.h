#pragma once

#include "symbolic/target/open_point.h"  // IWYU pragma: export

namespace jit2onnx {

/// Whether the target's runtime is known to decide this as PyTorch does.
bool targetSettles(OpenPoint point);

}  // namespace jit2onnx
