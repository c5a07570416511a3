#pragma once

#include <torch/csrc/jit/api/module.h>

namespace jit2onnx {

bool hasForwardHooks(const torch::jit::Module& module);

/// What calling the module runs, given the graph of its `forward`: that between its hooks.
/// TorchScript compiles this into each caller, so the outermost module's is in no graph.
std::shared_ptr<torch::jit::Graph> withForwardHooks(torch::jit::Graph& forward,
                                                    const torch::jit::Module& module);

/// A copy of the method's graph. That of `forward` stands for a call of the module.
std::shared_ptr<torch::jit::Graph> graphOfCall(const torch::jit::Method& method);

}  // namespace jit2onnx
