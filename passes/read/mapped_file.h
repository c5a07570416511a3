#pragma once

#include <filesystem>
#include <string_view>
#include <thread>

#include "symbolic/support/system.h"

namespace jit2onnx {

/// A file in memory, read on demand. Writes to it stay private to the process. Another process's
/// writes to the file do show, so use what comes of it only after `checkMappedFiles`.
class MappedFile {
 public:
  /// Throws FileError, which leaves it to the caller to name the file.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  char* data() const { return mapping_.bytes().data(); }
  std::string_view bytes() const { return {data(), mapping_.bytes().size()}; }
  /// Stops counting the pages read so far as the process's own. This also undoes any writes.
  void releasePages() const { mapping_.releasePages(); }

 private:
  friend void checkMappedFiles();

  std::filesystem::path path_;
  std::thread::id opener_ = std::this_thread::get_id();
  os::Mapping mapping_;
};

/// Throws FileError if a file that this thread has mapped has changed since.
void checkMappedFiles();

/// Runs an action that reads mapped files. If one has changed, that is why it fails.
template <typename Action>
auto blamingChangedFiles(const Action& action) try {
  return action();
} catch (const std::exception&) {
  checkMappedFiles();
  throw;
}

}  // namespace jit2onnx
