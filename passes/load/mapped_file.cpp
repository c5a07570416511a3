#include "passes/load/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "jit2onnx/errors.h"

namespace jit2onnx {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (!error && size_ > 0) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    void* start = file < 0 ? MAP_FAILED
                           : mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_NORESERVE, file, 0);
    if (start == MAP_FAILED) error.assign(errno, std::generic_category());
    if (file >= 0) close(file);
    data_ = static_cast<char*>(start);
  }
  if (error) throw FileError(error.message() + "; give the path of a readable archive file");
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(data_, size_);
}

void MappedFile::releasePages() const { madvise(data_, size_, MADV_DONTNEED); }

}  // namespace jit2onnx
