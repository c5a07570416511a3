#include <torch/csrc/jit/api/module.h>

#include "jit2onnx/symbolic.h"
#include "passes/read/archive.h"
#include "passes/read/mapped_file.h"
#include "plugin/command/request.h"

namespace jit2onnx {

void addDecomposition(const std::string& argument) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos) {
    throw UsageError("--decomposition takes NAME=FILE, such as mine::blend=blend.py, not '" +
                     argument + "'");
  }
  const std::string name = argument.substr(0, equals);
  const std::filesystem::path file = argument.substr(equals + 1);
  const Origin origin(file.string(), 1);
  // Never destroyed, like the archives that some of them refer to.
  static auto* const kHandles = new std::vector<Registration>;
  kHandles->push_back(
      file.extension() == ".py"
          ? registerDecomposition(name, std::string(MappedFile(file).bytes()), origin)
          : registerDecomposition(name, openArchive(file).module(), origin));
}

}  // namespace jit2onnx
