#pragma once

#include "jit2onnx/verification.h"
#include "plugin/api/export_module.h"

namespace jit2onnx {

class Archive;
namespace exported {
class Program;
}

/// Warns of the guards that say more than the operators do, and lists all in the file's metadata.
/// The options are completed ones.
void stateGuards(const exported::Program& program, const Options& options, Lowering& lowering);
/// Adds an example, if there is none, and sizes that are within the guards.
void stayWithinGuards(const exported::Program& program, const Options& options,
                      VerifyOptions& verifying);

/// The options, with what the archive knows of its inputs and outputs. Throws UsageError.
ExportOptions completedFor(const Archive& archive, ExportOptions options);
/// These two take completed options.
ExportResult exportArchive(const Archive& archive, const Destination& destination,
                           const ExportOptions& options);
VerifyOptions verifyOptionsFor(const Archive& archive, const ExportOptions& exported,
                               VerifyOptions options);

}  // namespace jit2onnx
