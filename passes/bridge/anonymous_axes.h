#pragma once

#include "jit2onnx/options.h"

namespace jit2onnx {

/// Whether it is `None`, `_`, `-1` or `?`, which say that an axis is free and do not name it.
bool isAnonymous(const Axis& axis);

/// The specs with a name of its own for each such axis, such as "x.size(0)".
std::vector<InputSpec> withAllAxesNamed(std::vector<InputSpec> specs);

}  // namespace jit2onnx
