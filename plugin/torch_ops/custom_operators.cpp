// torch.ops.jit2onnx.*, for users' own operators.

#include <torch/csrc/jit/api/module.h>
#include <torch/library.h>

#include <mutex>

#include "jit2onnx/library.h"
#include "jit2onnx/symbolic.h"
#include "plugin/torch_ops/python_errors.h"
#include "plugin/torch_ops/python_symbolic.h"

namespace jit2onnx {
namespace {

/// The handles of registrations made from Python, which knows each by a number.
struct Handles {
  std::mutex mutex;
  std::map<int64_t, Registration> byNumber;
  int64_t count = 0;
};

/// Never destroyed: at exit, the modules in it may belong to an interpreter that is gone.
Handles& handles() {
  static auto* const kHandles = new Handles;
  return *kHandles;
}

void load(const std::string& path) try { loadLibrary(path); } catch (const Error& error) {
  rethrowForPython(error);
}

int64_t numberFor(Registration registration) {
  const std::scoped_lock lock(handles().mutex);
  handles().byNumber[++handles().count] = std::move(registration);
  return handles().count;
}

int64_t addDecomposition(const std::string& name, const c10::IValue& module,
                         const std::string& file, int64_t line) try {
  if (!module.isModule()) throw UsageError("the decomposition must be a ScriptModule");
  return numberFor(registerDecomposition(name, module.toModule(), {file, static_cast<int>(line)}));
} catch (const Error& error) {
  rethrowForPython(error);
}

int64_t addPythonSymbolic(const std::string& name, const std::string& file, int64_t line) try {
  return numberFor(
      registerSymbolic(name, Rule{pythonSymbolic(name)}, {file, static_cast<int>(line)}));
} catch (const Error& error) {
  rethrowForPython(error);
}

void unregister(int64_t number) {
  const std::scoped_lock lock(handles().mutex);
  handles().byNumber.erase(number);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_load_library(str path) -> ()", load);
  library.def("_register_decomposition(str name, Any module, str file, int line) -> int",
              addDecomposition);
  library.def("_register_python_symbolic(str name, str file, int line) -> int", addPythonSymbolic);
  library.def("_unregister(int number) -> ()", unregister);
}

}  // namespace jit2onnx
