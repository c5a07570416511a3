#pragma once

// The options of an export, as the command, the C API and torch.ops.jit2onnx all take them.

#include <functional>
#include <string>
#include <vector>

#include "jit2onnx/export.h"

namespace jit2onnx {

struct OptionRow {
  enum class Kind : uint8_t {
    Switch,  // Its value is "true" or "false".
    Integer,
    Text,
    Repeated,  // Each use adds one.
  };

  /// The flag without its dashes. Python has underscores for the hyphens.
  std::string name;
  Kind kind;
  /// Takes the value as text. Throws UsageError.
  std::function<void(ExportOptions&, const std::string&)> set;
  /// These four are for `--help`. torch.ops.jit2onnx takes its default from here too.
  std::string help;
  std::string valueName = {};
  std::string byDefault = {};
  std::string group = {};
  char letter = 0;
  /// What `set` was given, for the record that the file keeps. Every row needs one. It gives
  /// nothing for a default, and for what the file shows anyway.
  std::function<std::vector<std::string>(const ExportOptions&)> recorded = nullptr;
};

const std::vector<OptionRow>& optionTable();

/// The flags that shaped the file, as a shell takes them.
std::string recordOf(const ExportOptions& options);
/// The word, in quotes if a shell needs them.
std::string quotedForShell(const std::string& word);

/// Throws UsageError.
void setOption(ExportOptions& options, const std::string& name, const std::string& value);

}  // namespace jit2onnx
