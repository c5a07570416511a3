#pragma once

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/options.h"
#include "plugin/torch_ops/model.h"

namespace jit2onnx {

/// Values at which to fix arguments, by name.
using Defaults = std::optional<c10::Dict<std::string, c10::IValue>>;

/// The specs for the `inputs` of `torch.ops.jit2onnx`: a list of specs, or a tuple of examples.
/// Takes from the front of `names` those that the inputs use.
std::vector<InputSpec> specsOf(const Model& model, const std::string& method,
                               const c10::IValue& inputs, const Defaults& defaults,
                               std::vector<std::string>& names);

}  // namespace jit2onnx
