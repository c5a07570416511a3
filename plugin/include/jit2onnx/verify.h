#pragma once

#include <filesystem>

#include "jit2onnx/export.h"
#include "jit2onnx/verification.h"  // IWYU pragma: export

namespace jit2onnx {

/// Runs the module in LibTorch and the file in the target's runtime, at several sizes of each free
/// axis. `exported` is what the file was written with. The module is left as it is. Throws an Error
/// if the file or the runtime cannot be opened, or if the inputs do not fit.
[[nodiscard]] Verification verify(const torch::jit::Module& module,
                                  const std::filesystem::path& path, const ExportOptions& exported,
                                  const VerifyOptions& options = {});
/// The same for an archive. A program is tried only within its guards.
[[nodiscard]] Verification verifyArchive(const std::filesystem::path& archive,
                                         const std::filesystem::path& path,
                                         const ExportOptions& exported = {},
                                         const VerifyOptions& options = {});

/// The paths to add to `exported.excluded`, so that the error of a compressed export on the given
/// inputs, or else on the example, is within `options.maxError`. The most sensitive come first.
/// Throws ConversionError if that would leave nothing to compress.
[[nodiscard]] std::vector<std::string> layersToExclude(const torch::jit::Module& module,
                                                       const ExportOptions& exported,
                                                       const VerifyOptions& options);
[[nodiscard]] std::vector<std::string> layersToExcludeInArchive(
    const std::filesystem::path& archive, const ExportOptions& exported,
    const VerifyOptions& options);

}  // namespace jit2onnx
