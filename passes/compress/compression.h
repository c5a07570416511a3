#pragma once

// What the lossy passes share. They run only where the user asks for them.

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit2onnx/options.h"
#include "passes/compress/hooks.h"
#include "passes/compress/weight_data.h"
#include "symbolic/ir/graph.h"

namespace jit2onnx {

class Draft;

/// The lossy part of one export.
class Compression {
 public:
  /// Throws UsageError if the options contradict each other.
  explicit Compression(const Options& options, CompressionHooks hooks = {});

  /// Does nothing unless an option asks for it.
  void run(Draft& graph);

  const Options& options() const { return options_; }
  /// Whether the node lies in an excluded module, or reads a weight of one.
  bool excludes(const Node& node) const;
  /// Reads the constant, the first time that it is asked for.
  const Magnitude& magnitudeOf(Tensor x);

  void warn(const std::string& warning);
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Has the file hold an int8 constant, whose values fit, as int4.
  void storeInFourBits(Tensor x) { fourBits_.push_back(x); }
  const Tensors& storedInFourBits() const { return fourBits_; }

 private:
  void checkExclusions(const Draft& graph) const;

  const Options& options_;
  CompressionHooks hooks_;
  std::unordered_map<const TensorInfo*, Magnitude> magnitudes_;
  int64_t bytesRead_ = 0;
  int64_t bytesInAll_ = 0;
  std::vector<std::string> warnings_;
  Tensors fourBits_;
};

/// The node again, on other inputs, with results of the same shapes.
Tensors emitLike(const Node& node, Tensors inputs);
/// Has the file derive this constant from its operands, rather than store it.
Tensor derivedInFile(Tensor x);
/// The constant that `make` derives from `origin` for this purpose. All blocks share it, so it is
/// stored once.
Tensor derivedOnce(Tensor origin, std::string purpose, const std::function<Tensor()>& make);

}  // namespace jit2onnx
