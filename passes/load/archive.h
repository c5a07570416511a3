#pragma once

#include <torch/csrc/jit/api/module.h>

#include <filesystem>

namespace jit2onnx {

/// A TorchScript archive, opened on the CPU.
class Archive {
 public:
  /// Throws FileError, which says what the file is instead.
  explicit Archive(std::filesystem::path path);

  const torch::jit::Module& module() const { return module_; }
  /// The examples that the method was traced with. Empty if it was scripted.
  std::vector<c10::IValue> tracedInputs(const std::string& method) const;

 private:
  std::filesystem::path path_;
  torch::jit::Module module_;
};

}  // namespace jit2onnx
