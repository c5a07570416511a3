#include "passes/runtime/runtime.h"

#include <cstdlib>

#include "jit2onnx/errors.h"
#include "symbolic/support/message.h"
#include "symbolic/support/system.h"

namespace jit2onnx::checking {

std::unique_ptr<Runtime> runtimeFor(Target target, const std::filesystem::path& library) {
  if (target == Target::OpenVino) return loadOpenVino(library);
  return target == Target::OpenCv ? openCvOfPython() : loadOnnxRuntime(library);
}

void* openRuntimeLibrary(std::string_view runtime, std::filesystem::path chosen,
                         const char* variable, std::vector<std::string> usual) {
  const std::string plainName = usual.back();
  const char* named = std::getenv(variable);
  if (chosen.empty() && named != nullptr) chosen = named;
  if (!chosen.empty()) usual = {std::filesystem::absolute(chosen)};
  for (const std::string& candidate : usual) {
    if (void* library = os::loadLibrary(candidate)) return library;
  }
  throw FileError(message("verifying needs ", runtime, ", which cannot be loaded (",
                          os::libraryError(), "); install it, or set ", variable,
                          " to the path of ", plainName));
}

}  // namespace jit2onnx::checking
