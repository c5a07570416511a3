#pragma once

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jit2onnx/errors.h"

namespace jit2onnx {

/// What `--inspect` tells of an archive, and of one of its methods.
struct Inspection {
  using Counts = std::map<std::string, int>;

  struct Argument {
    std::string name;
    std::string type;
    std::optional<std::string> defaultValue;
  };
  struct Method {
    std::string name;
    std::vector<Argument> arguments;
    std::string returns;
  };
  struct Weight {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;
    int64_t bytes;
  };

  std::vector<Method> methods;
  std::vector<Weight> weights;
  std::string method;
  Counts operators;

  /// The specs that were given, or else those of the traced examples.
  std::vector<std::string> inputs;
  /// The arguments that lack specs. If there are any, no conversion was tried.
  std::vector<std::string> needsSpecs;
  int opset = 0;
  std::optional<bool> converts;
  /// Why it does not convert or, with no conversion tried, the operators that have no rule.
  std::vector<Problem> unsupported;
  std::optional<int> lowestOpset;
  /// For each target, why it does not convert for that one at `opset`, or its newest below that.
  std::vector<std::pair<std::string, std::vector<Problem>>> targets;

  /// The rest is of the result at `opset`, or failing that at `lowestOpset`.
  Counts onnxOperators;
  /// What other runtimes often lack, by kind, with the nodes of that kind.
  std::map<std::string, Counts> portability;
  std::vector<std::string> warnings;
};

void printText(const Inspection& inspection, std::ostream& out);
void printJson(const Inspection& inspection, std::ostream& out);

}  // namespace jit2onnx
