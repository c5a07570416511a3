#pragma once

// Help with input specs, for an archive that the user did not make.

#include "plugin/command/request.h"

namespace jit2onnx {

/// Gives each spec that names no dtype the one that the model takes there, if that can be told.
void completeDTypes(const Archive& archive, Request& request);
/// If the method has arguments with no default, throws a UsageError with a command to start from.
void askForSpecs(const Archive& archive, const Request& request);

}  // namespace jit2onnx
