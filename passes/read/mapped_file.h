#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace jit2onnx {

/// A file in memory, read on demand. Writes to it stay private to the process.
class MappedFile {
 public:
  /// Throws FileError, which leaves it to the caller to name the file.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  char* data() const { return mapped_.data(); }
  std::string_view bytes() const { return {mapped_.data(), mapped_.size()}; }
  /// Stops counting the pages read so far as the process's own. This also undoes any writes.
  void releasePages() const;

 private:
  std::span<char> mapped_;
};

}  // namespace jit2onnx
