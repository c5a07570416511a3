#pragma once

#include <torch/csrc/jit/api/module.h>

#include "passes/exported/program.h"

namespace jit2onnx {

/// The first argument of the operators: a script module, or a torch.export program as a tuple of
/// its JSON, its weights' names and those weights.
struct Model {
  /// Throws UsageError if it is neither.
  explicit Model(const c10::IValue& given);

  /// Null for a script module.
  std::unique_ptr<const exported::Program> program;
  torch::jit::Module module;
};

}  // namespace jit2onnx
