#include "jit2onnx/library.h"

#include <c10/util/Exception.h>

#include <mutex>

#include "passes/custom/registrations.h"
#include "symbolic/support/system.h"

namespace jit2onnx {

void loadLibrary(const std::filesystem::path& path) {
  const std::string failure = message("cannot load '", path.string(), "': ");
  void* library = nullptr;
  const std::vector<std::string> errors = registrationErrorsOf([&] {
    try {
      // A path with no slash would be looked for in the system's folders, and not in this one.
      library = os::loadLibrary(std::filesystem::absolute(path));
    } catch (const c10::Error& error) {  // Such as a namespace that another library has defined.
      throw FileError(failure + messageOf(error));
    }
  });
  if (library == nullptr) throw FileError(failure + os::libraryError());

  // A library's initializers run only once, and loading it again must not seem to succeed.
  static std::mutex mutex;
  static std::map<void*, std::string> faults;
  const std::scoped_lock lock(mutex);
  const std::string& fault = faults.try_emplace(library, c10::Join("\n", errors)).first->second;
  if (!fault.empty()) throw UsageError(failure + fault);
}

}  // namespace jit2onnx
