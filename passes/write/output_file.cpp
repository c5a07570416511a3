#include "passes/write/output_file.h"

#include <cerrno>
#include <random>
#include <utility>

#include "jit2onnx/errors.h"
#include "passes/write/output_paths.h"
#include "symbolic/support/message.h"

namespace jit2onnx {

namespace fs = std::filesystem;

namespace {

constexpr int64_t kPagingStep = int64_t{2} * 1024 * 1024;
constexpr int64_t kBytesWorthPaging = 8 * kPagingStep;
constexpr uint64_t kWriteBackStep = uint64_t{8} * 1024 * 1024;

fs::path hiddenNameBeside(const fs::path& path) {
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
    case ENAMETOOLONG:
      return "give a shorter name";
    case EACCES:
    case EPERM:
      return "make the file and its folder writable, or give another path";
    default:
      return "give another path";
  }
}

}  // namespace

OutputFile::OutputFile(const fs::path& destination) : destination_(linkTarget(destination)) {
  open();
}

OutputFile::OutputFile(fs::path destination, const OutputFile& owner)
    : destination_(std::move(destination)), permissions_(owner.permissions_) {
  open();
}

void OutputFile::open() {
  std::error_code error;
  const fs::file_status status = fs::status(destination_, error);
  if (!fs::status_known(status)) check(error);
  if (fs::is_directory(status) || !destination_.has_filename()) fail(EISDIR);
  isStream_ = fs::is_other(status);
  if (isStream_) {
    file_ = std::fopen(destination_.c_str(), "wbe");
    if (file_ == nullptr) fail(errno);
    return;
  }
  if (fs::exists(status)) {
    // Renaming needs no permission on the file, and would replace a read-only one.
    check(os::checkWritable(destination_));
    permissions_ = permissions_.value_or(fs::perms::mask) & status.permissions();
  }
  sizeLimit_ = os::fileSizeLimit();
  file_ = os::createUnnamed(destination_.parent_path());
  if (file_ == nullptr) {
    heldSignals_.emplace();
    const fs::path name = hiddenNameBeside(destination_);
    file_ = std::fopen(name.c_str(), "wbxe");
    if (file_ == nullptr) fail(errno);
    firstName_ = name;
  }
  if (permissions_) os::setPermissions(file_, *permissions_);
}

OutputFile::~OutputFile() {
  pager_ = {};
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  std::error_code ignored;
  if (!firstName_.empty()) fs::remove(firstName_, ignored);
  if (!secondName_.empty() && !keepsSecondName_) fs::remove(secondName_, ignored);
}

void OutputFile::fail(int code) const {
  throw FileError(message("cannot write '", destination_.string(),
                          "': ", std::generic_category().message(code), "; ", nextStepAfter(code)));
}

void OutputFile::check(std::error_code error) const {
  if (error) fail(error.value());
}

/// Going over the limit would end the process with a signal.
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
  if (os::HeldSignals::haveArrived()) fail(EINTR);
  checkSize(written_ += bytes.size());
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size())
    fail(errno);
  // The disk works while the rest is written, and `finish` has less to wait for.
  const uint64_t ready = written_ - (written_ % kWriteBackStep);
  if (!permissions_ || ready == sentToDisk_) return;
  os::startWriteBack(file_, sentToDisk_, ready - sentToDisk_);
  sentToDisk_ = ready;
}

void OutputFile::finish() {
  pager_ = {};
  if (std::fflush(file_) != 0) fail(errno);
  if (permissions_ && !isStream_) check(os::syncData(file_));
}

void OutputFile::nameFirst() {
  if (heldSignals_) return;
  heldSignals_.emplace();
  const fs::path name = hiddenNameBeside(destination_);
  check(os::giveName(file_, name));
  firstName_ = name;
}

fs::path OutputFile::addSecondName() {
  nameFirst();
  secondName_ = hiddenNameBeside(destination_);
  std::error_code error;
  fs::create_hard_link(firstName_, secondName_, error);
  if (error)
    fs::copy_file(firstName_, secondName_, error);  // Some file systems have no hard links.
  check(error);
  return secondName_;
}

void OutputFile::publish() {
  if (!isStream_) nameFirst();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail(errno);
  if (isStream_) return;
  if (std::rename(firstName_.c_str(), destination_.c_str()) != 0) fail(errno);
  firstName_.clear();
}

}  // namespace jit2onnx
