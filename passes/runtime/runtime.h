#pragma once

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "passes/runtime/model_facts.h"

namespace jit2onnx::checking {

/// A runtime could not load or run a model. The text is its own.
class RuntimeFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A model loaded in a runtime.
class RuntimeSession {
 public:
  /// For each output, its tensor, all those of a sequence, or none for an empty optional.
  using Results = std::vector<std::vector<at::Tensor>>;

  virtual ~RuntimeSession() = default;
  /// Takes a tensor, or a list of them for a sequence, for each of `ModelFacts::inputs`.
  /// Throws RuntimeFailure.
  virtual Results run(const std::vector<c10::IValue>& inputs) const = 0;
};

/// What runs a file when it is verified. None is linked: each is found when it is asked for.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string name() const = 0;
  virtual std::string version() const = 0;
  /// The session must not outlive the runtime. One that cannot leave a graph as it is ignores
  /// `optimize`. Throws RuntimeFailure.
  virtual std::unique_ptr<RuntimeSession> open(const std::filesystem::path& model,
                                               const ModelFacts& facts, bool optimize) const = 0;
};

/// The target's own runtime, or ONNX Runtime for a target that has none here. `library` may be
/// empty. Throws FileError or UsageError if it cannot be had.
std::unique_ptr<Runtime> runtimeFor(Target target, const std::filesystem::path& library);

std::unique_ptr<Runtime> loadOnnxRuntime(const std::filesystem::path& library);
std::unique_ptr<Runtime> loadOpenVino(const std::filesystem::path& library);
std::unique_ptr<Runtime> openCvOfPython();

/// Opens `chosen`, or if that is empty the one that `variable` names, or else one of `usual` on the
/// loader's path. It stays loaded for good. Throws FileError.
void* openRuntimeLibrary(std::string_view runtime, std::filesystem::path chosen,
                         const char* variable, std::vector<std::string> usual);

}  // namespace jit2onnx::checking
