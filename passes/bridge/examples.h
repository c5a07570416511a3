#pragma once

#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/options.h"

namespace jit2onnx {

/// Throws UsageError, listing the module's methods, if it has none of that name.
torch::jit::Method methodOf(const torch::jit::Module& module, const std::string& name);

/// Numbers the repeats. A trace that was never saved may call several of its parameters `input`.
std::vector<std::string> distinctNames(std::vector<std::string> names);

/// Specs with the dtypes and sizes of example arguments. Numbers become run-time inputs, and
/// strings and None are fixed. `names` are for the first few ONNX inputs.
/// A list may be given as a tuple, and a dict as a tuple of pairs.
std::vector<InputSpec> specsLike(const torch::jit::Method& method,
                                 c10::ArrayRef<c10::IValue> examples,
                                 const std::vector<std::string>& names);

/// The spec as the command line spells it.
std::string spelling(const InputSpec& spec);

}  // namespace jit2onnx
