#include "passes/read/mapped_file.h"

#include <mutex>
#include <set>

#include "jit2onnx/errors.h"
#include "symbolic/support/message.h"

namespace jit2onnx {
namespace {

std::mutex openFilesMutex;
std::set<const MappedFile*> openFiles;

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > 0 && !error) error = mapping_.open(path);
  if (error) throw FileError(error.message() + "; give the path of a readable archive file");
  const std::scoped_lock lock(openFilesMutex);
  openFiles.insert(this);
}

MappedFile::~MappedFile() {
  const std::scoped_lock lock(openFilesMutex);
  openFiles.erase(this);
}

void checkMappedFiles() {
  const std::scoped_lock lock(openFilesMutex);
  for (const MappedFile* file : openFiles) {
    if (file->opener_ != std::this_thread::get_id() || !file->mapping_.fileHasChanged()) continue;
    throw FileError(message("'", file->path_.string(),
                            "' changed while it was being read; try again once it is saved, or "
                            "convert a copy"));
  }
}

}  // namespace jit2onnx
