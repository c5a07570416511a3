#pragma once

// All that the product asks of the operating system beyond the standard library. A port to another
// system rewrites system.cpp, and nothing else.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace jit2onnx::os {

/// A whole file in memory, where writes stay private to the process. Reading what has been cut off
/// the file gives zeros and not SIGBUS. That signal has our handler only while a mapping is open.
class Mapping {
 public:
  Mapping();
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::error_code open(const std::filesystem::path& path);
  std::span<char> bytes() const { return bytes_; }
  /// Stops counting the pages read so far as the process's own. This also undoes any writes.
  void releasePages() const;
  /// Whether the bytes may no longer be those that the file had when it was opened.
  bool fileHasChanged() const;

 private:
  struct Source;
  std::unique_ptr<Source> source_;
  std::span<char> bytes_;
};

/// While one lives, a signal that would end the process, such as SIGTERM, waits until the last is
/// gone. A signal that the host handles or ignores is left to it.
class HeldSignals {
 public:
  HeldSignals();
  ~HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  static bool haveArrived();
};

/// Waits until no other thread or process has the lock of that path. A file is there only while it
/// is held. It does nothing on a file system that has no locks.
class Lock {
 public:
  explicit Lock(std::filesystem::path path);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  HeldSignals heldSignals_;
  std::filesystem::path path_;
  int file_ = -1;
};

/// A new file on the folder's disk, which is gone when it is closed unless it was given a name.
/// Null if there can be none.
std::FILE* createUnnamed(const std::filesystem::path& folder);
std::error_code giveName(std::FILE* unnamed, const std::filesystem::path& path);
void setPermissions(std::FILE* file, std::filesystem::perms permissions);
/// Has the disk start on that part of a file, and does not wait for it.
void startWriteBack(std::FILE* file, int64_t start, int64_t bytes);
/// Waits until the content of a flushed file is on the disk.
std::error_code syncData(std::FILE* file);

/// Why the process may not write to an existing file, if it may not.
std::error_code checkWritable(const std::filesystem::path& path);
/// The size at which writing a file would end the process.
uint64_t fileSizeLimit();
/// Gives an open file that size on the disk.
std::error_code allocate(std::FILE* file, int64_t bytes);
/// Starts bringing that part of a file into the page cache.
void prefetch(std::FILE* file, int64_t start, int64_t bytes);

bool errorsGoToTerminal();

/// A library stays loaded. These two give null on failure, and `libraryError` then says why.
void* loadLibrary(const std::string& name);
void* findSymbol(void* library, const char* name);
std::string libraryError();

/// The return addresses on this thread's stack, innermost first.
std::vector<void*> nativeStack(int deepest);
struct CodeLocation {
  std::filesystem::path binary;
  uintptr_t offset;
  std::string symbol;  // Empty unless the function is exported.
};
std::optional<CodeLocation> locate(void* address);

}  // namespace jit2onnx::os
