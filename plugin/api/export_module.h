#pragma once

#include <functional>
#include <optional>

#include "jit2onnx/export.h"

namespace jit2onnx {

struct Lowering;

/// A file, or else memory.
using Destination = std::optional<std::filesystem::path>;

/// What every way in comes to. `edit` may change names before the model is written.
ExportResult exportModule(const torch::jit::Module& module, const Destination& destination,
                          const ExportOptions& options,
                          const std::function<void(Lowering&)>& edit = nullptr);

/// Throws UsageError if writing `output`, or its weights, would replace `archive`.
void checkSpared(const std::filesystem::path& archive, const std::filesystem::path& output);

}  // namespace jit2onnx
