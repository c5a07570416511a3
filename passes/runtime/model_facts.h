#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "jit2onnx/options.h"
#include "symbolic/ir/dtype.h"

namespace torch::jit {
struct Graph;
}

namespace jit2onnx {
struct Lowering;
}

namespace jit2onnx::checking {

/// What verification and inspection need to know of an ONNX model.
struct ModelFacts {
  struct Input {
    std::string name;
    DType dtype;
    /// A free size without a name has an empty one.
    std::vector<Axis> shape;
    bool isSequence;
  };
  struct Output {
    std::string name;
    /// Whether it depends on random numbers.
    bool isRandom = false;
    /// The distance between neighbouring values, if it comes straight from a quantized tensor.
    double step = 0;
  };
  /// How many nodes there are of each type.
  using Counts = std::map<std::string, int>;

  int opset = 0;
  /// Those that must be fed: a stored weight that may be replaced is left out.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// Subgraphs included. A node of a custom domain is "domain::Type".
  Counts nodes;
  Counts customNodes;
  /// The nodes whose results have shapes that depend on the inputs' values.
  Counts dataDependentShapes;
  /// The dtypes of the inputs, weights and casts.
  std::set<DType> dtypes;
  std::map<std::string, std::string> metadata;

  bool isQuantized() const;
  std::vector<std::string> outputNames() const;
};

/// Throws FileError if the file is not an ONNX model.
ModelFacts factsOf(const std::filesystem::path& path);
/// Of a model that is not written. Its outputs have no `step`.
ModelFacts factsOf(const torch::jit::Graph& graph, const Lowering& lowering);

}  // namespace jit2onnx::checking
