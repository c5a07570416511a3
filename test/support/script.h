#pragma once

// Tests in a few lines of TorchScript, run by both LibTorch and ONNX Runtime. No Torch header.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"

namespace jit2onnx::test {

using Strings = std::vector<std::string>;

struct Settings {
  int opset = 18;
  /// Buffers of the module, with random content, such as "w:float32[3,4]" for `self.w`.
  Strings weights = {};
  /// Arguments to try, each a TorchScript expression such as "torch.tensor([1.0]), 2". Without
  /// any, the inputs are random, and each free axis is tried at several sizes, 1 among them.
  Strings examples = {};
  /// Also tries random inputs in which the free axes are empty.
  bool empty = false;
  bool nanGuards = false;
  Target target = Target::OnnxRuntime;
};

struct Verdict {
  enum class Kind : uint8_t { Agrees, Refused, Wrong, NeverRan };
  Kind kind;
  std::string detail;
};

/// `source` is an expression over the inputs' names, or a whole `def forward(self, ...)`.
/// `inputs` are specs, as the command takes them. Inputs on which PyTorch raises are passed over.
Verdict compare(const std::string& source, const Strings& inputs, const Settings& settings = {});

/// Whether the model converts to valid ONNX that gives PyTorch's dtypes, shapes and values.
testing::AssertionResult agrees(const std::string& source, const Strings& inputs,
                                const Settings& settings = {});
/// The message of the error that the export throws, or "" if it succeeds.
std::string refusal(const std::string& source, const Strings& inputs,
                    const Settings& settings = {});
/// Those of the ConversionError that it throws.
std::vector<Problem> problems(const std::string& source, const Strings& inputs,
                              const Settings& settings = {});
Strings warnings(const std::string& source, const Strings& inputs, const Settings& settings = {});
/// The types of the main graph's nodes, in order.
Strings operators(const std::string& source, const Strings& inputs, const Settings& settings = {});
/// What ONNX Runtime gives on the first example, each output flattened.
std::vector<std::vector<double>> outputs(const std::string& source, const Strings& inputs,
                                         const Settings& settings = {});

}  // namespace jit2onnx::test
