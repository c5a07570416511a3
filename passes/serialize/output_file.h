#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace jit2onnx {

/// A file that is written under a temporary name, and removed unless it is published.
/// Every failure throws FileError.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path destination);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void close();
  /// Closes the file, and puts it in the destination's place in one step.
  void publish();

  const std::filesystem::path& temporaryPath() const { return temporary_; }

 private:
  [[noreturn]] void fail(int code) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
};

}  // namespace jit2onnx
