#pragma once

// Tests of passes on a few lines of graph, in ONNX's text syntax.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "symbolic/emit/builder.h"

namespace jit2onnx::test {

/// A draft made from text. Its nodes go through `op()`, so what can be folded is. An initializer is
/// a weight of that name, and one with no values, as in `float[256,64] w = {}`, counts from 0 up.
class TextGraph {
 public:
  explicit TextGraph(const std::string& text, int opset = 18,
                     const TargetProfile& target = onnxRuntimeTarget());

  Draft& graph() { return builder_.graph(); }
  /// The value of that name.
  Tensor operator[](const std::string& name) const { return values_.at(name); }

 private:
  Builder builder_;
  std::map<std::string, Tensor> values_;
};

using GraphPass = std::function<void(Draft&)>;

/// The text of the graph after the pass, which the checker must accept.
std::string after(const GraphPass& pass, const std::string& text,
                  const TargetProfile& target = onnxRuntimeTarget());
/// The text as the printer spells it.
std::string spelledOut(const std::string& text);

}  // namespace jit2onnx::test
