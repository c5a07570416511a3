#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string_view>
#include <thread>

#include "symbolic/support/system.h"

namespace jit2onnx {

/// A file that has no name until it is published, so nothing is left of it however the process
/// ends. Where the file system cannot do that, it has a hidden name. Every failure throws
/// FileError.
class OutputFile {
 public:
  /// A symbolic link is followed.
  explicit OutputFile(const std::filesystem::path& destination);
  /// A file that belongs to `owner`, and is no more open to others than that. A link is replaced.
  OutputFile(std::filesystem::path destination, const OutputFile& owner);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Allocates the whole file at once, which makes writing it faster and finds a full disk early.
  void reserve(int64_t bytes);
  void write(std::string_view bytes);
  /// Ends the writing. A file that will replace another is then on the disk, so that a power cut
  /// cannot lose both. A new one is not waited for, as that takes longer than the whole export.
  void finish();
  /// Puts the finished file in the destination's place in one step.
  void publish();

  /// A hidden name for the finished file, which outlasts `publish`. It goes with this object,
  /// unless it is kept.
  std::filesystem::path addSecondName();
  void keepSecondName(bool keep) { keepsSecondName_ = keep; }

  const std::filesystem::path& destination() const { return destination_; }
  /// A device or a pipe is written to, and not replaced.
  bool isStream() const { return isStream_; }

 private:
  void open();
  void nameFirst();
  void checkSize(uint64_t bytes) const;
  void check(std::error_code error) const;
  [[noreturn]] void fail(int code) const;

  std::filesystem::path destination_;
  /// Those of what it replaces. Empty if that is nothing.
  std::optional<std::filesystem::perms> permissions_;
  bool isStream_ = false;
  /// From the first hidden name on, so that a signal does not leave one behind.
  std::optional<os::HeldSignals> heldSignals_;
  std::filesystem::path firstName_;
  std::filesystem::path secondName_;
  bool keepsSecondName_ = false;
  std::FILE* file_ = nullptr;
  std::atomic<uint64_t> written_ = 0;
  uint64_t sentToDisk_ = 0;
  std::jthread pager_;
  uint64_t sizeLimit_ = UINT64_MAX;
};

}  // namespace jit2onnx
