#pragma once

#include <filesystem>

#include "jit2onnx/errors.h"

namespace jit2onnx {

/// Loads a shared library for good, with the operators and symbolics that it registers. Do so
/// before loading a module that uses them. Throws FileError, or UsageError for a bad registration.
void loadLibrary(const std::filesystem::path& path);

}  // namespace jit2onnx
