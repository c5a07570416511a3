#pragma once

#include "symbolic/emit/builder.h"

namespace jit2onnx {

/// What `op()` asks of each node, so that a refusal names the model's operator and line. Null if
/// the target needs none of the remedies.
Expander expanderFor(const TargetProfile& target);

}  // namespace jit2onnx
