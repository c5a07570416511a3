#pragma once

// For tests that need LibTorch's types. Most need only script.h.

#include <torch/csrc/jit/api/module.h>

#include <memory>

#include "test/support/script.h"

namespace jit2onnx::test {

/// A module in eval mode, from source and weights as `compare` takes them.
torch::jit::Module scripted(const std::string& source, const Strings& inputs = {},
                            const Strings& weights = {});

/// An ONNX model, checked by ONNX's full checker and loaded in ONNX Runtime.
class Session {
 public:
  explicit Session(const std::string& model);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// A sequence gives each of its tensors, and an empty optional none.
  std::vector<at::Tensor> run(const std::vector<at::Tensor>& inputs);

  Strings inputNames;
  Strings outputNames;
  Strings weightNames;
  Strings nodeNames;

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

/// The types of the main graph's nodes. The model need not run in ONNX Runtime.
Strings operatorsOf(const std::string& model);
/// The tensors and numbers in a value, in order.
std::vector<at::Tensor> flattened(const c10::IValue& value);
/// How the two differ, or "".
std::string difference(const std::vector<at::Tensor>& got, const std::vector<at::Tensor>& wanted);

}  // namespace jit2onnx::test
