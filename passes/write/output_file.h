#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>
#include <thread>

namespace jit2onnx {

/// A file that is written under a temporary name, and removed unless it is published.
/// Every failure throws FileError.
class OutputFile {
 public:
  /// What to do if the destination is a symbolic link.
  enum class Links : uint8_t { Follow, Replace };

  explicit OutputFile(std::filesystem::path destination, Links links = Links::Follow);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Allocates the whole file at once, which makes writing it faster and finds a full disk early.
  void reserve(int64_t bytes);
  void write(std::string_view bytes);
  void close();
  /// Closes the file, and puts it in the destination's place in one step.
  void publish();

  /// A second temporary name for this closed file, with the same destination.
  OutputFile twin() const;
  void keepTemporary() { kept_ = true; }

  const std::filesystem::path& destination() const { return destination_; }
  /// Empty if the destination is a device or a pipe.
  const std::filesystem::path& temporaryPath() const { return temporary_; }

 private:
  OutputFile(std::filesystem::path destination, const std::filesystem::path& existing);
  void checkSize(uint64_t bytes) const;
  [[noreturn]] void fail(int code) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
  std::atomic<uint64_t> written_ = 0;
  std::jthread pager_;
  uint64_t sizeLimit_ = UINT64_MAX;
  bool kept_ = false;
};

}  // namespace jit2onnx
