#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"
#include "jit2onnx/save_options.h"

namespace torch::jit {
struct Module;
}

namespace jit2onnx {

struct ExportOptions : Options, SaveOptions {
  std::string method = "forward";
  /// As `progress`, for the pass over the weights that `precision` and `quantize` make first.
  std::function<void(int64_t, int64_t)> examining = nullptr;
};

struct ExportResult {
  /// The ONNX model, if it was exported to memory.
  std::string bytes;
  std::vector<std::string> warnings;
};

/// Both leave the module as it is, may run on several threads at once, and throw an Error on
/// failure. An existing file is then left as it was.
ExportResult exportToFile(const torch::jit::Module& module, const std::filesystem::path& path,
                          const ExportOptions& options);
ExportResult exportToMemory(const torch::jit::Module& module, const ExportOptions& options);

/// The same for what `torch.export.save` or `torch.jit.save` wrote, with its weights mapped and not
/// read. A program or a trace describes its own inputs, so it needs no specs.
ExportResult exportArchiveToFile(const std::filesystem::path& archive,
                                 const std::filesystem::path& path,
                                 const ExportOptions& options = {});
ExportResult exportArchiveToMemory(const std::filesystem::path& archive,
                                   const ExportOptions& options = {});

}  // namespace jit2onnx
