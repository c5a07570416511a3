#pragma once

#include <filesystem>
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

  char* data() const { return data_; }
  std::string_view bytes() const { return {data_, size_}; }
  /// Stops counting the pages read so far as the process's own. This also undoes any writes.
  void releasePages() const;

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace jit2onnx
