#pragma once

#include "passes/verify/oracle.h"

namespace jit2onnx::checking {

/// Makes calls far from the usual ones, where a file that clips or truncates shows it. Each is run
/// in PyTorch a node at a time first, to stop short of what is costly or overflows.
class Extremes {
 public:
  /// The model accepts the oracle's inputs at `start`.
  Extremes(const Subject& subject, const ModelFacts& facts, Oracle& oracle, const Sizes& start);

  /// With floats that are many times as large. None if the model takes no such inputs.
  std::vector<Sample> withLargeValues();
  /// With these axes many times as long, if the model takes that and it can be afforded.
  std::optional<Sample> withLong(const std::vector<std::string>& axes);

 private:
  struct Survey {
    /// The elements that the call computed, with a charge for each node.
    double cost = 0;
    /// The nodes that gave infinity or NaN.
    std::set<const torch::jit::Node*> overflows;
  };
  /// Empty if PyTorch raises, or as soon as the cost is over the limit.
  std::optional<Survey> survey(const Sample& sample, double limit) const;
  bool isTame(const std::optional<Survey>& survey) const;
  std::vector<double> factors() const;

  const Subject& subject_;
  const ModelFacts& facts_;
  Oracle& oracle_;
  /// Copying the weights for each survey would take longer than most calls do.
  torch::jit::Module scratch_;
  Sample usual_;
  std::optional<Survey> ofUsual_;
};

}  // namespace jit2onnx::checking
