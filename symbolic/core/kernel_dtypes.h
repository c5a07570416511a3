#pragma once

#include <optional>
#include <string_view>

#include "symbolic/core/onnx_schema.h"

namespace jit2onnx {

/// The dtype in which to run the operator on a `parameter` of `dtype`: `dtype` itself if the target
/// takes it, else one that gives the same results after a cast back, else nothing.
std::optional<DType> dtypeToRunIn(std::string_view type, const OnnxSchema& schema,
                                  const OnnxSchema::Parameter& parameter, DType dtype, int opset);

/// Refuses an operator whose version at this opset the target has no kernel for.
void requireKernel(std::string_view type, int opset);

}  // namespace jit2onnx
