#pragma once

#include <filesystem>

#include "jit2onnx/export.h"

namespace jit2onnx {

/// What the command line asks for.
struct Request {
  std::filesystem::path model;
  std::filesystem::path output;
  ExportOptions options;
};

/// Converts the archive, and reports on standard error.
void convert(Request request);
/// Prints each operator that has a rule.
void listOperators();

}  // namespace jit2onnx
