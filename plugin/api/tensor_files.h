#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

namespace jit2onnx {

/// Reads tensors from files, each given as "FILE" or "NAME=FILE", and sorts them into calls that
/// have one for each of `names`. Throws FileError or UsageError.
std::vector<std::vector<at::Tensor>> readCalls(const std::vector<std::string>& files,
                                               const std::vector<std::string>& names);

}  // namespace jit2onnx
