#pragma once

#include <filesystem>
#include <optional>

#include "jit2onnx/export.h"

namespace jit2onnx {

class Archive;

/// What the command line asks for.
struct Request {
  std::filesystem::path model;
  std::filesystem::path output;
  std::filesystem::path dumpFolder;
  ExportOptions options;
  /// For each input spec, whether it leaves its dtype to the model.
  std::vector<bool> lacksDType;
  bool keepsExtraFiles = false;
  /// As a shell takes it.
  std::string commandLine;

  bool verify = false;
  /// Each is "FILE" or "NAME=FILE".
  std::vector<std::string> verifyInputs;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> maxError;
  std::filesystem::path runtime;

  bool json = false;
};

/// Converts the archive, and reports on standard error. Gives false if it was to be verified, and
/// that did not succeed.
bool convert(Request request);
/// Describes the archive on standard output, and writes no model.
void inspect(Request request);

/// The archive stays open: the process is about to end, and tearing down a large module takes long.
const Archive& openArchive(const std::filesystem::path& path);
/// Specs like the examples that the method was traced with. None if it was scripted.
std::vector<InputSpec> tracedSpecs(const Archive& archive, const std::string& method);
/// An `Options::dump` that writes one numbered file for each stage into `folder`.
decltype(Options::dump) dumpInto(const std::filesystem::path& folder);
/// Registers "NAME=FILE" for the rest of the process.
void addDecomposition(const std::string& argument);
/// Prints each operator that has a rule or a registration.
void listOperators();

}  // namespace jit2onnx
