#include <iostream>

#include "passes/load/archive.h"
#include "plugin/command/request.h"
#include "plugin/examples.h"
#include "symbolic/core/registry.h"

namespace jit2onnx {

void convert(Request request) {
  std::error_code ignored;
  if (std::filesystem::equivalent(request.model, request.output, ignored)) {
    throw UsageError("the output would replace the model itself; give another path with -o");
  }
  ExportOptions& options = request.options;
  const Archive archive(request.model);
  if (options.inputs.empty()) {
    const torch::jit::Method method = methodOf(archive.module(), options.method);
    options.inputs = specsLike(method, archive.tracedInputs(options.method), {});
    if (!options.inputs.empty()) {
      std::cerr << "jit2onnx: using the shapes that the model was traced with; name an axis to "
                   "free it:\n";
      for (const InputSpec& spec : options.inputs)
        std::cerr << "  --input '" << spelling(spec) << "'\n";
    }
  }
  try {
    for (const std::string& warning :
         exportToFile(archive.module(), request.output, options).warnings) {
      std::cerr << "jit2onnx: warning: " << warning << '\n';
    }
  } catch (const c10::Error& error) {
    throw Error(error.what_without_backtrace());
  }
}

void listOperators() {
  for (const auto& [name, rules] : builtInRules().tensorRules()) std::cout << name << '\n';
}

}  // namespace jit2onnx
