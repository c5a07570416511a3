#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "jit2onnx/errors.h"
#include "passes/trace/call_site.h"
#include "passes/trace/probes.h"

namespace jit2onnx::tracing {

namespace jit = torch::jit;
using Tensors = std::vector<at::Tensor>;

/// A tensor that the model uses, and neither takes as an input nor computes.
struct Leaf {
  at::Tensor value;
  /// Of a parameter or buffer. Empty for a tensor that the model captured or made by hand.
  std::string name = {};
  bool isParameter = false;
  /// Whether the model changes it, or the storage under it.
  bool isWritten = false;
  /// Whether `value` is a copy of memory that the model may have freed or written since.
  bool isCopy = false;
};

/// An operator that hands a tensor's values to C++, out of the trace's sight.
struct DataRead {
  std::string op;
  const jit::Value* tensor;
  /// The last node before it.
  const jit::Node* after;
  CallSite site;
};

/// One run of the model.
struct Recording {
  Sizes sizes;
  /// Its inputs are the model's, and then one for each leaf.
  std::shared_ptr<jit::Graph> graph;
  std::vector<Leaf> leaves;
  std::vector<DataRead> reads;
  /// The call that added the nodes which follow each of these.
  std::unordered_map<const jit::Node*, CallSite> callAfter;
  /// An operator that ran in training mode, if any did.
  std::string trainingOperator;

  size_t inputCount() const { return graph->inputs().size() - leaves.size(); }
  /// The leaf that a value stands for, or null.
  const Leaf* leafOf(const jit::Value* value) const;
  /// Adds to the reason where in the model the node is.
  Problem problemAt(const jit::Node* node, const std::string& reason) const;
};

/// The operator that a list is packed for or unpacked from. Any other node is its own.
const jit::Node* operatorOf(const jit::Node* node);

/// Throws ConversionError.
[[noreturn]] void refuseTrace(std::vector<Problem> problems, const std::string& advice);

}  // namespace jit2onnx::tracing
