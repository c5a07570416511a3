#include "passes/write/output_file.h"

#include <cerrno>
#include <random>
#include <utility>

#include "jit2onnx/errors.h"
#include "symbolic/support/refusal.h"
#include "symbolic/support/system.h"

namespace jit2onnx {

namespace fs = std::filesystem;

namespace {

constexpr int64_t kPagingStep = int64_t{2} * 1024 * 1024;
constexpr int64_t kBytesWorthPaging = 8 * kPagingStep;

fs::path temporaryBeside(const fs::path& path) {
  return path.parent_path() / message(".jit2onnx-", std::random_device()(), ".tmp");
}

const char* nextStepAfter(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return "free some space, or write to another disk";
    case EFBIG:
      return "raise the limit on file size (ulimit -f), or write to another disk";
    case ENOENT:
    case ENOTDIR:
      return "create its folder, or give another path";
    case EISDIR:
      return "add a file's name to the path";
    case EACCES:
    case EPERM:
      return "make the file and its folder writable, or give another path";
    default:
      return "give another path";
  }
}

}  // namespace

OutputFile::OutputFile(fs::path destination, Links links) : destination_(std::move(destination)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(destination_, ignored);
  if (fs::is_directory(status) || !destination_.has_filename()) fail(EISDIR);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // A device or a pipe must be written to, not replaced.
    file_ = std::fopen(destination_.c_str(), "wbe");
  } else {
    if (fs::exists(status) && links == Links::Follow) destination_ = fs::canonical(destination_);
    // Renaming needs no permission on the file, and would replace a read-only one.
    if (fs::exists(status)) {
      if (const std::error_code error = os::checkWritable(destination_)) fail(error.value());
    }
    sizeLimit_ = os::fileSizeLimit();
    const fs::path name = temporaryBeside(destination_);
    file_ = std::fopen(name.c_str(), "wbxe");
    if (file_ != nullptr) temporary_ = name;
  }
  if (file_ == nullptr) fail(errno);
  if (fs::is_regular_file(status)) fs::permissions(temporary_, status.permissions(), ignored);
}

OutputFile::OutputFile(fs::path destination, const fs::path& existing)
    : destination_(std::move(destination)), temporary_(temporaryBeside(destination_)) {
  std::error_code error;
  fs::create_hard_link(existing, temporary_, error);
  if (error) fs::copy_file(existing, temporary_, error);  // Some file systems have no hard links.
  if (!error) return;
  std::error_code ignored;
  fs::remove(temporary_, ignored);
  fail(error.value());
}

OutputFile OutputFile::twin() const { return {destination_, temporary_}; }

OutputFile::~OutputFile() {
  pager_ = {};
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  std::error_code ignored;
  if (!temporary_.empty() && !kept_) fs::remove(temporary_, ignored);
}

void OutputFile::fail(int code) const {
  throw FileError(message("cannot write '", destination_.string(),
                          "': ", std::generic_category().message(code), "; ", nextStepAfter(code)));
}

/// Going over the limit would end the process with a signal, and leave the temporary file behind.
void OutputFile::checkSize(uint64_t bytes) const {
  if (bytes > sizeLimit_) fail(EFBIG);
}

void OutputFile::reserve(int64_t bytes) {
  checkSize(bytes);
  if (const std::error_code error = os::allocate(file_, bytes)) {
    if (error == std::errc::no_space_on_device) fail(error.value());
    return;
  }
  if (bytes < kBytesWorthPaging) return;
  // Most of a large write is the kernel finding pages for it, above all in a virtual machine, and
  // writes to one file take turns. Reading the reserved space does not, and needs no disk.
  pager_ = std::jthread([this, bytes](const std::stop_token& stop) {
    for (int64_t start = bytes - (bytes % kPagingStep);
         std::cmp_greater(start, written_.load()) && !stop.stop_requested(); start -= kPagingStep) {
      os::prefetch(file_, start, kPagingStep);
    }
  });
}

void OutputFile::write(std::string_view bytes) {
  checkSize(written_ += bytes.size());
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size())
    fail(errno);
}

void OutputFile::close() {
  pager_ = {};
  if (file_ != nullptr && std::fclose(std::exchange(file_, nullptr)) != 0) fail(errno);
}

void OutputFile::publish() {
  close();
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

}  // namespace jit2onnx
