#pragma once

// A limit on the error of a compressed export, as the ways in take it.

#include "plugin/api/export_module.h"

namespace jit2onnx {

struct VerifyOptions;

/// Excludes the layers that `measuring.maxError` calls for, if it is set, and gives a note on them.
std::vector<std::string> keepWithinError(const torch::jit::Module& module, ExportOptions& options,
                                         const VerifyOptions& measuring);

/// The command's flags of these names, for the C API.
struct ErrorLimit {
  std::optional<double> maxError;
  std::vector<std::string> verifyInputs;
  std::filesystem::path runtimeLibrary;

  /// Gives false if the option is none of these. Throws UsageError.
  bool set(const std::string& name, const std::string& value);
};

ExportResult exportWithin(const ErrorLimit& limit, const torch::jit::Module& module,
                          const Destination& destination, ExportOptions options);
ExportResult exportWithin(const ErrorLimit& limit, const std::filesystem::path& archive,
                          const Destination& destination, ExportOptions options);

}  // namespace jit2onnx
