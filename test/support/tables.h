#pragma once

#include "test/support/script.h"

namespace jit2onnx::test {

/// Expects every call to agree with LibTorch at each opset, also where the free axes are empty.
inline void expectAllAgree(const Strings& calls, const Strings& inputs,
                           const std::vector<int>& opsets = {9, 18}, const Strings& examples = {}) {
  for (const std::string& call : calls) {
    for (const int opset : opsets) {
      EXPECT_TRUE(agrees(call, inputs, {.opset = opset, .examples = examples, .empty = true}));
    }
  }
}

}  // namespace jit2onnx::test
