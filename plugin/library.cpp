#include "jit2onnx/library.h"

#include <dlfcn.h>

#include "symbolic/core/refusal.h"

namespace jit2onnx {

void loadLibrary(const std::filesystem::path& path) {
  // A path with no slash would be looked for in the system's folders, and not in this one.
  if (dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw FileError(message("cannot load '", path.string(), "': ", dlerror()));
  }
}

}  // namespace jit2onnx
