#pragma once

#include "jit2onnx/verification.h"
#include "passes/runtime/comparison.h"
#include "passes/runtime/runtime.h"

namespace jit2onnx::checking {

/// What PyTorch made of a sample.
struct Expectation {
  Sample sample;
  /// One for each of `Parameters::denseCalls`.
  std::vector<Leaves> results;
  /// The module, for the weights and state that a file takes as inputs and gives as outputs.
  torch::jit::Module before;
  std::optional<torch::jit::Module> after = std::nullopt;
};

/// An ONNX file, ready to be run against expectations.
class ModelUnderTest {
 public:
  /// Throws FileError if it is no ONNX model, UsageError if it does not take these parameters, and
  /// RuntimeFailure if the runtime cannot load it.
  ModelUnderTest(const Runtime& runtime, const std::filesystem::path& path, ModelFacts facts,
                 const Parameters& parameters, const VerifyOptions& options, bool optimize = true);

  const ModelFacts& facts() const { return facts_; }
  /// Whether each call's state is among the inputs and outputs.
  bool hasState() const { return resultCount_ < facts_.outputs.size(); }

  /// The tensors of each output. Empty if a state is an empty list, which ONNX Runtime's C API
  /// cannot take. Throws RuntimeFailure.
  std::vector<Leaves> run(const Expectation& expectation) const;
  std::vector<Comparison> compare(std::vector<Leaves> got, const Expectation& expectation) const;

 private:
  ModelFacts facts_;
  const Parameters& parameters_;
  Comparer comparer_;
  std::unique_ptr<RuntimeSession> session_;
  size_t resultCount_;
};

}  // namespace jit2onnx::checking
