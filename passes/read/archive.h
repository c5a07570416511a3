#pragma once

#include <torch/csrc/jit/api/module.h>

#include <filesystem>
#include <map>

namespace torch::jit {
struct SourceImporter;
}

namespace jit2onnx {

class Records;
namespace exported {
class Program;
}

/// A TorchScript or torch.export archive, opened on the CPU. Unlike `torch::jit::load`, it maps the
/// weights instead of reading them, so the module must not outlive it.
class Archive {
 public:
  /// Throws FileError, which says what the file is instead.
  explicit Archive(const std::filesystem::path& path);

  const torch::jit::Module& module() const { return module_; }
  /// Null for TorchScript.
  const exported::Program* program() const { return program_.get(); }
  /// The examples that the method was traced with, as Meta tensors. Empty if it was scripted.
  std::vector<c10::IValue> tracedInputs(const std::string& method) const;
  /// What was saved along with the model, by name.
  std::map<std::string, std::string> extraFiles() const;
  /// Lets go of the weights that have been read. They are read again if they are needed.
  void releasePages() const;

 private:
  void load();
  c10::IValue unpickle(const std::string& name) const;

  std::filesystem::path path_;
  std::shared_ptr<Records> records_;
  std::shared_ptr<torch::jit::CompilationUnit> unit_;
  std::vector<c10::IValue> constants_;
  std::shared_ptr<torch::jit::SourceImporter> importer_;
  /// Whether the archive's own code has run, and so may have written to the weights.
  mutable bool ranCode_ = false;
  std::shared_ptr<const exported::Program> program_;
  torch::jit::Module module_;
};

}  // namespace jit2onnx
