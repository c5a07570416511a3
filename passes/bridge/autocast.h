#pragma once

#include <memory>

namespace torch::jit {
struct Graph;
}

namespace jit2onnx {

/// In TorchScript, `with torch.autocast` does nothing until a pass of LibTorch's executor adds the
/// casts. This gives an inlined copy of the graph after that pass, or null if the graph has no such
/// block of its own. Throws Refusal where PyTorch cannot run it either.
std::shared_ptr<torch::jit::Graph> withAutocastApplied(torch::jit::Graph& graph);

}  // namespace jit2onnx
