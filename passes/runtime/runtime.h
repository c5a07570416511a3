#pragma once

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "passes/runtime/ort_api.h"

namespace jit2onnx::checking {

/// ONNX Runtime could not load or run a model. The text is its own.
class RuntimeFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// ONNX Runtime's shared library, which stays loaded for good.
class Runtime {
 public:
  /// Opens `library`, or if that is empty $JIT2ONNX_ONNXRUNTIME, or else the one on the loader's
  /// path. Throws FileError.
  explicit Runtime(const std::filesystem::path& library);

  const std::string& version() const { return version_; }

 private:
  friend class RuntimeSession;
  using Owned = std::shared_ptr<void>;

  template <typename Entry>
  auto function() const {
    return reinterpret_cast<Entry::Pointer>(api_[Entry::kIndex]);
  }
  /// Calls a function that gives a status, and throws RuntimeFailure if that is an error.
  template <typename Entry, typename... Arguments>
  void call(Arguments... arguments) const;
  /// The same, for one whose last argument receives an object that `Release` frees.
  template <typename Entry, typename Release, typename... Arguments>
  Owned make(Arguments... arguments) const;

  const ort::Function* api_ = nullptr;
  std::string version_;
  Owned environment_;
};

/// A model loaded in ONNX Runtime. Both functions throw RuntimeFailure.
class RuntimeSession {
 public:
  RuntimeSession(Runtime runtime, const std::filesystem::path& model, bool optimize);

  /// An input is a tensor, or a list of them for a sequence. Gives the tensors of each output: all
  /// those of a sequence, and none for an empty optional.
  std::vector<std::vector<at::Tensor>> run(const std::map<std::string, c10::IValue>& inputs,
                                           const std::vector<std::string>& outputs) const;

 private:
  Runtime::Owned imported(const c10::IValue& input, std::vector<Runtime::Owned>& backing) const;
  void collect(ort::Object value, std::vector<at::Tensor>& tensors) const;

  Runtime runtime_;
  Runtime::Owned session_;
};

}  // namespace jit2onnx::checking
