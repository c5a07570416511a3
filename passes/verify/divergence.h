#pragma once

#include "passes/runtime/model_under_test.h"
#include "passes/verify/program.h"

namespace jit2onnx::checking {

/// Everything that one verification is about.
struct Subject {
  const torch::jit::Method& method;
  const Program& program;
  const Parameters& parameters;
  const Options& exported;
  const VerifyOptions& options;
  const Runtime& runtime;
};

struct Divergence {
  Problem node;
  /// Set if both results are right, as at a tie.
  std::optional<std::string> whyOpen = std::nullopt;
};

/// The first node whose result in the runtime is not LibTorch's. To see that, the nodes that ran
/// are exported again, with every result as an output.
std::optional<Divergence> firstDivergence(const Subject& subject, const Expectation& failed);

}  // namespace jit2onnx::checking
