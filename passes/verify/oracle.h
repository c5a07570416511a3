#pragma once

#include "passes/samples/generator.h"
#include "passes/verify/divergence.h"

namespace jit2onnx::checking {

/// PyTorch's side of a verification: it finds inputs that the model accepts, and runs it on them.
class Oracle {
 public:
  struct Answer {
    /// It has no results if the module raised.
    Expectation expectation;
    /// Those of `VerifyOptions::original`, if there is one and it did not raise.
    std::vector<Leaves> originalResults = {};
    /// Why the original raised, or else the module.
    std::optional<std::string> raised = std::nullopt;
    /// The branches that the module took.
    Branches::Flags reached = Branches::Flags();

    /// Whether the inputs are among those that the user's model takes.
    bool isAccepted() const { return !raised || !originalResults.empty(); }
  };

  Oracle(const Subject& subject, torch::jit::Module module, const Sample& hints);

  const torch::jit::Module& module() const { return module_; }
  /// Inputs of these sizes, with the usual values.
  Sample draw(const Sizes& sizes) { return generator_.draw(sizes, usual_); }

  Answer ask(const Sample& sample) const;
  /// For a call that follows another, and finds the module as that left it.
  Answer askAfter(const Answer& earlier);
  /// On generated inputs of these sizes, with tamer values if the usual ones raise or give NaN.
  Answer askAt(const Sizes& sizes);
  /// The same, and it makes the most revealing values that the model takes the usual ones.
  Answer calibrateAt(const Sizes& sizes);

 private:
  Answer ask(const Sample& sample, const torch::jit::Module& before, bool askOriginal) const;
  Answer climb(const Sizes& sizes, InputGenerator::Rungs& rungs);

  const Subject& subject_;
  torch::jit::Module module_;
  InputGenerator generator_;
  InputGenerator::Rungs usual_;
};

}  // namespace jit2onnx::checking
