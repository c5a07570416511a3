#pragma once

#include "jit2onnx/passes.h"

namespace jit2onnx {

/// The `dynamic_axes` of torch.onnx.export. A name there is only a label: unlike in input specs,
/// axes that share one may differ in size.
class DynamicAxes {
 public:
  /// `owner` names an input or an output.
  void add(std::string owner, int64_t axis, std::string name);

  /// Frees the inputs' axes. Throws UsageError for one that its input lacks.
  void free(std::vector<InputSpec>& inputs);
  /// Gives the converted model the names that were asked for, and warns of those that fit nothing.
  void declare(torch::jit::Graph& graph, Lowering& lowering) const;

 private:
  struct Entry {
    std::string owner;
    int64_t axis;
    std::string name;
    bool isInput = false;
  };

  std::string unusedName(const std::string& label);
  void checkOneSize(const std::string& name, int64_t size);

  std::vector<Entry> entries_;
  /// By the name that stands for one in the specs.
  std::map<std::string, std::string> labels_;
  std::map<std::string, int64_t> exampleSizes_;
};

}  // namespace jit2onnx
