#pragma once

#include "passes/bridge/operation.h"

namespace jit2onnx {

/// Fits a user's rule to one overload. What the schema says about writes and views becomes the
/// rule's tags, and a result that contradicts the schema is refused. `source` names the rule in
/// refusals. `builtIn` is the rule that this one overrides, or null.
Rule fitted(Rule rule, const Operation& operation, const std::string& source, const Rule* builtIn);

}  // namespace jit2onnx
