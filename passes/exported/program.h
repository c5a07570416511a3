#pragma once

#include <torch/csrc/jit/api/module.h>

#include "passes/exported/guards.h"

namespace jit2onnx::exported {

/// A torch.export program, as a script module. Its `forward` takes the program's inputs and gives
/// its results, both flattened, and raises outside the guards as the program does.
class Program {
 public:
  using Tensors = std::map<std::string, at::Tensor>;

  /// `json` is the program's, and `weights` has its parameters, buffers and constants by name. They
  /// are shared, and never written to. Throws FileError, which leaves it to the caller to name the
  /// file.
  Program(std::string_view json, const Tensors& weights) : Program(decodeProgram(json), weights) {}

  const torch::jit::Module& module() const { return module_; }
  const Inputs& inputs() const { return inputs_; }
  const Guards& guards() const { return guards_; }

  /// The `given` options, with a spec for every input and a name for every output.
  /// Throws UsageError if they do not fit.
  void complete(Options& given) const;
  /// A copy of the graph of `forward` that checks no guard and no assertion.
  std::shared_ptr<torch::jit::Graph> unguarded() const;
  /// Meta tensors and numbers for the inputs that the completed specs leave to run time.
  std::vector<c10::IValue> examplesAt(const Point& sizes,
                                      const std::vector<InputSpec>& specs) const;

 private:
  Program(const Description& program, const Tensors& weights);

  Inputs inputs_;
  Guards guards_;
  std::vector<std::string> outputNames_;
  torch::jit::Module module_;
};

/// A view of `storage`. Throws FileError if it does not lie within it.
at::Tensor weightIn(c10::Storage storage, const Payload& payload, const std::string& name);

}  // namespace jit2onnx::exported
