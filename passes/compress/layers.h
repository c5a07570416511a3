#pragma once

#include <optional>
#include <string>

#include "symbolic/ir/graph.h"

namespace jit2onnx {

/// A node that applies a float weight to run-time data.
struct Layer {
  enum class Kind : uint8_t {
    Linear,     // Data times a matrix.
    Embedding,  // Rows of a matrix.
    Other,      // A convolution, a recurrence, or another kind of product.
  };
  Kind kind;
  Tensor weight;

  /// The path that excludes it. Empty if it has none.
  std::string path;
};

std::optional<Layer> layerAt(const Node& node);

/// Whether it is named as the parameters of PyTorch's layers are, unlike a table of angles, say.
bool isLearned(Tensor x);

}  // namespace jit2onnx
