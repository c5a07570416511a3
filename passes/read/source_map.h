#pragma once

#include <torch/csrc/jit/frontend/source_range.h>

#include <memory>
#include <string>

namespace jit2onnx {

class Records;

/// The archive's code for a qualified name, or null. Its map back to the Python source is read
/// only if an error needs it.
std::shared_ptr<torch::jit::Source> sourceIn(const std::shared_ptr<const Records>& records,
                                             const std::string& qualifier);

}  // namespace jit2onnx
