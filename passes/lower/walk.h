#pragma once

#include <deque>

#include "passes/bridge/ivalues.h"
#include "passes/custom/custom_operators.h"
#include "passes/lower/dispatcher.h"
#include "passes/program/flow.h"
#include "passes/program/memory.h"

namespace torch::jit {
struct Block;
struct Function;
struct Graph;
}  // namespace torch::jit

namespace jit2onnx {

/// Calls and blocks may nest this deep.
inline constexpr int kDeepestNesting = 400;

/// One forward pass over a TorchScript graph. It evaluates what it can, follows calls, and leaves
/// the rest in the thread's builder.
class Walk {
 public:
  Walk(const Registry& rules, bool passThrough)
      : memory_(findings_),
        flow_(memory_),
        ivalues_(memory_),
        custom_(rules, passThrough),
        dispatcher_(custom_.rules(), memory_, flow_, ivalues_) {}

  Values walkModel(torch::jit::Graph& graph, const Values& arguments) {
    return call(graph, arguments, {});
  }

  Findings& findings() { return findings_; }
  Memory& memory() { return memory_; }
  IValues& ivalues() { return ivalues_; }
  /// What the file is to say of itself.
  std::map<std::string, std::string>& metadata() { return metadata_; }

 private:
  /// The values of one call, by their numbers in its graph.
  using Locals = Values;

  /// One level of nesting. At its end, the walk is back at the site where it began.
  class Nested {
   public:
    explicit Nested(Walk& walk);
    ~Nested();
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Walk& walk_;
    Site outer_;
  };

  Values call(torch::jit::Graph& graph, const Values& arguments, std::string modulePath);
  Values call(torch::jit::Function& function, const Values& arguments);
  torch::jit::Graph& asExecuted(torch::jit::Graph& graph);
  Values block(torch::jit::Block& block, const Values& arguments, Locals& locals);
  void moveTo(Site site);
  /// Gives Failed values in place of a refusal, and condemns the export if that may hide a write.
  Values walkNode(torch::jit::Node& node, const Values& inputs, Locals& locals);
  /// Nodes that only pass their inputs on, whatever those are. It hands the others to `lookInside`.
  Values routeValues(torch::jit::Node& node, const Values& inputs, Locals& locals);
  Values branch(torch::jit::Node& node, const Value& condition, Locals& locals);
  Values loop(torch::jit::Node& node, const Values& inputs, Locals& locals);
  /// Evaluates the node once for each thing that a Maybe or OneOf input can be.
  std::optional<Values> splitCases(torch::jit::Node& node, const Values& inputs, Locals& locals);
  /// Nodes that take their inputs apart. It hands the others to `callOperator`.
  Values lookInside(torch::jit::Node& node, const Values& inputs);
  Values unpack(const Value& container, size_t count);
  Value attribute(const Value& object, const std::string& name);
  void setAttribute(const Value& object, const std::string& name, const Value& value);

  /// By way of its decomposition or its kernel, or else the dispatcher.
  Values callOperator(torch::jit::Node& node, const Values& inputs);
  Values decompose(const c10::FunctionSchema& schema, const Registered& entry, Values inputs);
  Values followKernel(const c10::OperatorHandle& op, const Values& inputs);
  /// An operator that is not in the graph, on behalf of the node at which the walk is.
  Values callInner(const c10::FunctionSchema& schema, const Values& arguments);

  Findings findings_;
  Memory memory_;
  Flow flow_;
  IValues ivalues_;
  CustomOperators custom_;
  Dispatcher dispatcher_;
  /// For each graph that has been called, its copy with the casts of autocast, or null.
  std::unordered_map<const torch::jit::Graph*, std::shared_ptr<torch::jit::Graph>> withCasts_;
  std::map<std::string, std::string> metadata_;
  std::deque<Frame> frames_;
  int nesting_ = 0;
  std::vector<const Registered*> decomposing_;
  /// A node for each operator that `callInner` has called.
  std::shared_ptr<torch::jit::Graph> kernelCalls_;
};

}  // namespace jit2onnx
