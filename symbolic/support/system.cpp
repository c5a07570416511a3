#include "symbolic/support/system.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace jit2onnx::os {
namespace {

std::error_code lastError() { return {errno, std::generic_category()}; }
std::error_code errorIf(bool failed) { return failed ? lastError() : std::error_code(); }

using Status = struct stat;
using Action = struct sigaction;

Action actionOf(int signal) {
  Action action = {};
  sigaction(signal, nullptr, &action);
  return action;
}

/// Guards the counts of those who need our handlers, and so putting them in and taking them out.
std::mutex handlersMutex;

/// The addresses of a mapping. A handler reads the list, so regions are reused and never freed.
struct Region {
  std::atomic<char*> start = nullptr;
  std::atomic<char*> end = nullptr;
  std::atomic<bool> faulted = false;
  Region* next = nullptr;
};
std::atomic<Region*> regions = nullptr;
int mappingCount = 0;
Action hostsBusAction;
const auto kPageBytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));

void onBusError(int signal, siginfo_t* info, void* context) {
  const bool isFault = info->si_code > 0;
  for (Region* region = regions; isFault && region != nullptr; region = region->next) {
    char* const start = region->start;
    char* const end = region->end;
    const char* const address = static_cast<char*>(info->si_addr);
    if (start == nullptr || address < start || address >= end) continue;
    region->faulted = true;
    char* const page = start + ((address - start) / kPageBytes * kPageBytes);
    if (mmap(page, end - page, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED)
      return;
  }
  if (hostsBusAction.sa_handler == SIG_DFL || hostsBusAction.sa_handler == SIG_IGN) {
    sigaction(signal, &hostsBusAction, nullptr);
    static_cast<void>(raise(signal));
  } else if ((hostsBusAction.sa_flags & SA_SIGINFO) != 0) {
    hostsBusAction.sa_sigaction(signal, info, context);
  } else {
    hostsBusAction.sa_handler(signal);
  }
}

Region& guard(std::span<char> bytes) {
  const std::scoped_lock lock(handlersMutex);
  Region* region = regions;
  while (region != nullptr && region->start != nullptr) region = region->next;
  if (region == nullptr) regions = region = new Region{.next = regions};
  region->faulted = false;
  region->end = bytes.data() + bytes.size();
  region->start = bytes.data();
  if (mappingCount++ == 0 && actionOf(SIGBUS).sa_sigaction != onBusError) {
    Action action = {};
    action.sa_sigaction = onBusError;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &hostsBusAction);
  }
  return *region;
}

void unguard(Region& region) {
  const std::scoped_lock lock(handlersMutex);
  region.start = nullptr;
  if (--mappingCount == 0 && actionOf(SIGBUS).sa_sigaction == onBusError)
    sigaction(SIGBUS, &hostsBusAction, nullptr);
}

bool operator==(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
int holdCount = 0;
std::atomic<int> heldSignal = 0;

void holdSignal(int signal) { heldSignal = signal; }

void swapHandlers(void (*from)(int), void (*to)(int)) {
  Action action = {};
  action.sa_handler = to;
  action.sa_flags = SA_RESTART;
  for (const int signal : kEndingSignals) {
    if (actionOf(signal).sa_handler == from) sigaction(signal, &action, nullptr);
  }
}

bool names(const std::filesystem::path& path, int file) {
  Status named = {};
  Status opened = {};
  return stat(path.c_str(), &named) == 0 && fstat(file, &opened) == 0 &&
         named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
}

std::string pathOfDescriptor(int file) { return "/proc/self/fd/" + std::to_string(file); }

}  // namespace

struct Mapping::Source {
  int file = -1;
  Status status = {};
  Region* region = nullptr;
};

Mapping::Mapping() : source_(std::make_unique<Source>()) {}

std::error_code Mapping::open(const std::filesystem::path& path) {
  source_->file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (source_->file < 0 || fstat(source_->file, &source_->status) != 0) return lastError();
  const size_t size = source_->status.st_size;
  if (size == 0) return {};
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, source_->file, 0);
  if (start == MAP_FAILED) return lastError();
  bytes_ = {static_cast<char*>(start), size};
  source_->region = &guard(bytes_);
  return {};
}

Mapping::~Mapping() {
  if (source_->region != nullptr) unguard(*source_->region);
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  if (source_->file >= 0) close(source_->file);
}

void Mapping::releasePages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

bool Mapping::fileHasChanged() const {
  if (source_->region == nullptr) return false;
  const Status& then = source_->status;
  Status now = {};
  if (source_->region->faulted || fstat(source_->file, &now) != 0) return true;
  // A copy may set the time of writing back, but not that of the last change. That also moves for
  // reasons that leave the content alone, as when another file is renamed over this one.
  const bool isExplained = now.st_nlink != then.st_nlink || now.st_mode != then.st_mode;
  return now.st_size != then.st_size || now.st_mtim != then.st_mtim ||
         (now.st_ctim != then.st_ctim && !isExplained);
}

HeldSignals::HeldSignals() {
  const std::scoped_lock lock(handlersMutex);
  if (holdCount++ == 0) swapHandlers(SIG_DFL, holdSignal);
}

HeldSignals::~HeldSignals() {
  const std::scoped_lock lock(handlersMutex);
  if (--holdCount > 0) return;
  swapHandlers(holdSignal, SIG_DFL);
  if (const int signal = heldSignal.exchange(0)) kill(getpid(), signal);
}

bool HeldSignals::haveArrived() { return heldSignal != 0; }

Lock::Lock(std::filesystem::path path) : path_(std::move(path)) {
  // Whoever had it removes the file, so the one that was waited on may no longer be the lock.
  do {
    if (file_ >= 0) close(file_);
    file_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    if (file_ < 0)
      file_ = ::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);  // Another user's.
    if (file_ < 0 || TEMP_FAILURE_RETRY(flock(file_, LOCK_EX)) != 0) return;
  } while (!names(path_, file_));
}

Lock::~Lock() {
  if (file_ < 0) return;
  unlink(path_.c_str());
  flock(file_, LOCK_UN);  // A child that was forked meanwhile would keep it.
  close(file_);
}

std::FILE* createUnnamed(const std::filesystem::path& folder) {
  const int file =
      ::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
  if (file < 0) return nullptr;
  // It could not be given a name without /proc.
  std::FILE* stream = names(pathOfDescriptor(file), file) ? fdopen(file, "wb") : nullptr;
  if (stream == nullptr) close(file);
  return stream;
}

std::error_code giveName(std::FILE* unnamed, const std::filesystem::path& path) {
  return errorIf(linkat(AT_FDCWD, pathOfDescriptor(fileno(unnamed)).c_str(), AT_FDCWD, path.c_str(),
                        AT_SYMLINK_FOLLOW) != 0);
}

void setPermissions(std::FILE* file, std::filesystem::perms permissions) {
  fchmod(fileno(file), static_cast<mode_t>(permissions));
}

void startWriteBack(std::FILE* file, int64_t start, int64_t bytes) {
  sync_file_range(fileno(file), start, bytes, SYNC_FILE_RANGE_WRITE);
}

std::error_code syncData(std::FILE* file) {
  // Some file systems have no way to.
  return errorIf(fdatasync(fileno(file)) != 0 && errno != EINVAL && errno != ENOSYS);
}

std::error_code checkWritable(const std::filesystem::path& path) {
  return errorIf(faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0);
}

uint64_t fileSizeLimit() {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

std::error_code allocate(std::FILE* file, int64_t bytes) {
  return errorIf(fallocate(fileno(file), 0, 0, bytes) != 0);
}

void prefetch(std::FILE* file, int64_t start, int64_t bytes) {
  posix_fadvise(fileno(file), start, bytes, POSIX_FADV_WILLNEED);
}

bool errorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void* loadLibrary(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* findSymbol(void* library, const char* name) { return dlsym(library, name); }

std::string libraryError() {
  const char* text = dlerror();
  return text == nullptr ? "" : text;
}

std::vector<void*> nativeStack(int deepest) {
  std::vector<void*> frames(deepest);
  frames.resize(backtrace(frames.data(), deepest));
  return frames;
}

std::optional<CodeLocation> locate(void* address) {
  Dl_info info;
  void* found = nullptr;
  if (dladdr1(address, &info, &found, RTLD_DL_LINKMAP) == 0) return std::nullopt;
  const auto* binary = static_cast<const link_map*>(found);
  std::error_code ignored;
  return CodeLocation{*binary->l_name != '\0'
                          ? binary->l_name
                          : std::filesystem::read_symlink("/proc/self/exe", ignored),
                      reinterpret_cast<uintptr_t>(address) - binary->l_addr,
                      info.dli_sname == nullptr ? "" : info.dli_sname};
}

}  // namespace jit2onnx::os
