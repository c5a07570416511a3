#pragma once

#include "jit2onnx/passes.h"

namespace jit2onnx {

/// The public `save`. `lastCheck` runs when every weight has been read and no file is replaced yet,
/// and may throw.
void saveChecked(const torch::jit::Graph& graph, const Lowering& lowering,
                 const std::filesystem::path& path, const SaveOptions& options,
                 const std::function<void()>& lastCheck);

}  // namespace jit2onnx
