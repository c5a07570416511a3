#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "passes/bridge/operation.h"

namespace jit2onnx {

/// A rule that writes `ns::name` as a node of type "name" in the domain "ns". Its inputs are the
/// tensor arguments, and its attributes the others. Its outputs are the results, and then the new
/// content of each argument that is written but not returned.
Rule passThroughRule(const c10::OperatorHandle& op, const Operation& operation);

}  // namespace jit2onnx
