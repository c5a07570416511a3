#pragma once

#include <c10/util/tempfile.h>

#include "jit2onnx/verify.h"
#include "test/support/runtime.h"

namespace jit2onnx::test {

/// A module and the file that it is exported to.
struct Exported {
  Exported(const std::string& source, const Strings& inputs, const Strings& weights = {})
      : module(scripted(source, inputs, weights)) {
    options.inputs.assign(inputs.begin(), inputs.end());
  }

  Verification verified(const VerifyOptions& with = {}) const {
    exportToFile(module, file.name, options);
    return verify(module, file.name, options, with);
  }

  torch::jit::Module module;
  ExportOptions options;
  c10::TempFile file = c10::make_tempfile("jit2onnx-");
};

inline testing::AssertionResult is(Verification::Outcome outcome,
                                   const Verification& verification) {
  if (verification.outcome == outcome) return testing::AssertionSuccess();
  return testing::AssertionFailure() << verification.report;
}

}  // namespace jit2onnx::test
