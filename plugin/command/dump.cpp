#include <cerrno>
#include <cstring>
#include <fstream>

#include "plugin/command/request.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

decltype(Options::dump) dumpInto(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw FileError(message("cannot make the folder '", folder.string(), "': ", error.message()));
  }
  return [folder, count = 0](const std::string& stage, const std::string& graph) mutable {
    const std::filesystem::path path = folder / message(++count, "-", stage, ".txt");
    std::ofstream file(path);
    file << graph;
    file.close();
    if (!file) {
      throw FileError(message("cannot write '", path.string(), "': ", std::strerror(errno)));
    }
  };
}

}  // namespace jit2onnx
