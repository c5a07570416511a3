#pragma once

#include "plugin/verify/model_under_test.h"
#include "plugin/verify/program.h"

namespace jit2onnx::checking {

/// Everything that one verification is about.
struct Subject {
  const torch::jit::Method& method;
  const Program& program;
  const Parameters& parameters;
  const ExportOptions& exported;
  const VerifyOptions& options;
  const Runtime& runtime;
};

/// The first node whose result in ONNX Runtime is not LibTorch's. To see that, the nodes that ran
/// are exported again, with every result as an output.
std::optional<Problem> firstDivergence(const Subject& subject, const Expectation& failed);

}  // namespace jit2onnx::checking
