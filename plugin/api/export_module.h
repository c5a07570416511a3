#pragma once

#include <functional>
#include <optional>

#include "jit2onnx/export.h"

namespace torch::jit {
struct Graph;
}

namespace jit2onnx {

struct Lowering;

/// A file, or else memory.
using Destination = std::optional<std::filesystem::path>;

/// Changes a converted model's names before it is written.
using Renaming = std::function<void(torch::jit::Graph&, Lowering&)>;

/// What every way in comes to.
ExportResult exportModule(const torch::jit::Module& module, const Destination& destination,
                          const ExportOptions& options, const Renaming& rename = nullptr);

/// Throws UsageError if writing `output`, or its weights, would replace `archive`.
void checkSpared(const std::filesystem::path& archive, const std::filesystem::path& output);

}  // namespace jit2onnx
