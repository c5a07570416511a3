#pragma once

#include <filesystem>

#include "jit2onnx/export.h"

namespace jit2onnx {

/// What the command line asks for.
struct Request {
  std::filesystem::path model;
  std::filesystem::path output;
  std::filesystem::path dumpFolder;
  ExportOptions options;
};

/// Converts the archive, and reports on standard error.
void convert(Request request);
/// An `Options::dump` that writes one numbered file for each stage into `folder`.
decltype(Options::dump) dumpInto(const std::filesystem::path& folder);
/// Prints each operator that has a rule.
void listOperators();

}  // namespace jit2onnx
