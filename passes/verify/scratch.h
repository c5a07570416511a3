#pragma once

#include <c10/util/tempfile.h>

#include <filesystem>

namespace jit2onnx::checking {

/// A place for a model and its external data, which are removed with it.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_.name, ignored);
  }

  std::filesystem::path model() const { return std::filesystem::path(folder_.name) / "model.onnx"; }

 private:
  c10::TempDir folder_ = c10::make_tempdir("jit2onnx-");
};

}  // namespace jit2onnx::checking
