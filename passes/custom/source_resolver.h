#pragma once

#include <torch/csrc/jit/frontend/resolver.h>

namespace jit2onnx {

/// Resolves the names in TorchScript source that has no Python around it: `torch`, with its dtypes,
/// and `torch.ops`. LibTorch's own resolver knows only the `aten` operators.
torch::jit::ResolverPtr sourceResolver();

}  // namespace jit2onnx
