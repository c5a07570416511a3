#include "symbolic/support/system.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

namespace jit2onnx::os {
namespace {

std::error_code lastError() { return {errno, std::generic_category()}; }
std::error_code errorIf(bool failed) { return failed ? lastError() : std::error_code(); }

}  // namespace

std::span<char> mapPrivately(const std::filesystem::path& path, size_t bytes,
                             std::error_code& error) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start =
      file < 0 ? MAP_FAILED
               : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0);
  error = errorIf(start == MAP_FAILED);
  if (file >= 0) close(file);
  return error ? std::span<char>() : std::span(static_cast<char*>(start), bytes);
}

void unmap(std::span<char> mapped) {
  if (!mapped.empty()) munmap(mapped.data(), mapped.size());
}

void releasePages(std::span<char> mapped) { madvise(mapped.data(), mapped.size(), MADV_DONTNEED); }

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
