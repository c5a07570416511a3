#pragma once

#include <unordered_map>

#include "passes/bridge/ivalues.h"
#include "passes/bridge/operation.h"
#include "passes/lower/nn_layers.h"
#include "passes/program/flow.h"

namespace jit2onnx {

/// Evaluates one operator: by LibTorch if its arguments are known, and otherwise by its rule.
class Dispatcher {
 public:
  Dispatcher(const Registry& rules, Memory& memory, Flow& flow, IValues& ivalues)
      : rules_(rules), memory_(memory), flow_(flow), ivalues_(ivalues), alignment_(memory, flow) {}

  /// One value for each of the node's outputs. They are Failed if the node cannot be converted.
  Values dispatch(torch::jit::Node& node, const Values& arguments);
  /// Runs `walk`, which walks the body of `graph`: twice if the body needs that.
  Values walkCall(torch::jit::Graph& graph, const Flow::Side& walk) {
    return alignment_.walkCall(graph, walk);
  }

 private:
  std::optional<Values> dispatchForEachRank(torch::jit::Node& node, const Values& arguments);
  const Operation& operationOf(torch::jit::Node& node);
  /// Reads the arguments, and puts the results and writes where the operator's schema says.
  Value applyToMemory(torch::jit::Node& node, const Operation& operation, const Values& arguments);
  std::optional<Value> onContainer(const Operation& operation, Values arguments);
  Values snapshots(const Operation& operation, const Values& arguments);
  /// What the operator gives, as if it wrote nothing and shared no memory.
  Value functionalResult(torch::jit::Node& node, const Operation& operation, Call& call);
  Value fold(torch::jit::Node& node, const Operation& operation, Call& call);
  Value store(const Operation& operation, const Call& call, const Values& arguments,
              const Value& result);
  void rebind(const TensorRef& tensor, const Value& replacement);
  void spoilWrites(const Operation& operation, const Values& arguments, const Value& failed);

  const Registry& rules_;
  Memory& memory_;
  Flow& flow_;
  IValues& ivalues_;
  MaskAlignment alignment_;
  int rankCases_ = 0;           // How many ranks are being assumed.
  bool onPlaceholder_ = false;  // Whether one of those is a placeholder's.
  std::unordered_map<const c10::FunctionSchema*, Operation> operations_;
};

}  // namespace jit2onnx
