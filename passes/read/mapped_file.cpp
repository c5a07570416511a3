#include "passes/read/mapped_file.h"

#include "jit2onnx/errors.h"
#include "symbolic/support/system.h"

namespace jit2onnx {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (!error && size > 0) mapped_ = os::mapPrivately(path, size, error);
  if (error) throw FileError(error.message() + "; give the path of a readable archive file");
}

MappedFile::~MappedFile() { os::unmap(mapped_); }

void MappedFile::releasePages() const { os::releasePages(mapped_); }

}  // namespace jit2onnx
