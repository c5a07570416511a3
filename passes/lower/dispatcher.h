#pragma once

#include <unordered_map>

#include "passes/lower/alignment.h"
#include "passes/lower/ivalues.h"
#include "passes/lower/operation.h"
#include "passes/program/flow.h"

namespace jit2onnx {

/// Evaluates one operator: by LibTorch if its arguments are known, and otherwise by its rule.
class Dispatcher {
 public:
  Dispatcher(const Registry& rules, Memory& memory, Flow& flow, IValues& ivalues)
      : rules_(rules), memory_(memory), flow_(flow), ivalues_(ivalues), alignment_(memory, flow) {}

  /// One value for each of the node's outputs. They are Failed if the node cannot be converted.
  Values run(torch::jit::Node& node, const Values& arguments);
  /// Runs `walk`, which walks the body of `graph`: twice if the body needs that.
  Values walkCall(torch::jit::Graph& graph, const Flow::Side& walk) {
    return alignment_.walkCall(graph, walk);
  }

 private:
  std::optional<Values> runForEachRank(torch::jit::Node& node, const Values& arguments);
  const Operation& operationOf(torch::jit::Node& node);
  Value evaluate(torch::jit::Node& node, const Operation& operation, const Values& arguments);
  std::optional<Value> onContainer(const Operation& operation, Values arguments);
  Values snapshots(const Operation& operation, const Values& arguments);
  Value compute(torch::jit::Node& node, const Operation& operation, Call& call);
  Value fold(torch::jit::Node& node, const Operation& operation, Call& call);
  Value store(const Operation& operation, const Call& call, const Values& arguments,
              const Value& result);
  void rebind(const TensorRef& tensor, const Value& replacement);
  Value failure(const Operation* operation, const Values& arguments, const Value& failed);

  const Registry& rules_;
  Memory& memory_;
  Flow& flow_;
  IValues& ivalues_;
  MaskAlignment alignment_;
  int rankCases_ = 0;  // How many ranks are being assumed.
  std::unordered_map<const c10::FunctionSchema*, Operation> operations_;
};

}  // namespace jit2onnx
