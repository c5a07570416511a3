#pragma once

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include "passes/verify/branches.h"
#include "passes/verify/inlined.h"

namespace jit2onnx::checking {

/// A copy that a call may change: on the CPU and in eval mode, as an export takes the module to be.
torch::jit::Module workingCopy(const torch::jit::Module& module);

/// A method as LibTorch's interpreter runs it, with no optimization, no printing and no GPU.
class Program {
 public:
  explicit Program(const torch::jit::Method& method);

  const InlinedGraph& source() const { return source_; }
  const Branches& branches() const { return branches_; }
  /// Sets the flags of the branches that it takes. Throws whatever the model does.
  c10::IValue run(const torch::jit::Module& self, std::vector<c10::IValue> arguments,
                  const Branches::Flags& reached) const;

  /// One node of the source by itself, and the values that it takes.
  struct Step {
    torch::jit::Code code;
    std::vector<torch::jit::Value*> inputs;
  };
  const Step& stepOf(torch::jit::Node& node) const;

 private:
  void guardHiddenState(torch::jit::Node& layer);

  InlinedGraph source_;
  Branches branches_;
  torch::jit::Code code_;
  mutable std::unordered_map<const torch::jit::Node*, Step> steps_;
};

/// Runs code whose inputs are on the stack, and leaves its outputs there.
void interpret(const torch::jit::Code& code, torch::jit::Stack& stack);

/// The line of an exception from LibTorch that says what went wrong.
std::string causeOf(const std::exception& error);

}  // namespace jit2onnx::checking
