#pragma once

#include <deque>

#include "passes/lower/dispatcher.h"
#include "passes/lower/ivalues.h"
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
  explicit Walk(const Registry& rules)
      : memory_(findings_),
        flow_(memory_),
        ivalues_(memory_),
        dispatcher_(rules, memory_, flow_, ivalues_) {}

  Values run(torch::jit::Graph& graph, const Values& arguments) {
    return call(graph, arguments, {});
  }

  Findings& findings() { return findings_; }
  Memory& memory() { return memory_; }
  IValues& ivalues() { return ivalues_; }

 private:
  /// The values of one call, by their numbers in its graph.
  using Locals = Values;

  Values call(torch::jit::Graph& graph, const Values& arguments, std::string modulePath);
  Values call(torch::jit::Function& function, const Values& arguments);
  Values block(torch::jit::Block& block, const Values& arguments, Locals& locals);
  void moveTo(Site site);
  Values attempt(torch::jit::Node& node, const Values& inputs, Locals& locals);
  Values evaluate(torch::jit::Node& node, const Values& inputs, Locals& locals);
  Values branch(torch::jit::Node& node, const Value& condition, Locals& locals);
  Values loop(torch::jit::Node& node, const Values& inputs, Locals& locals);
  /// Evaluates the node once for each thing that a Maybe or OneOf input can be.
  std::optional<Values> splitCases(torch::jit::Node& node, const Values& inputs, Locals& locals);
  /// Nodes that look into their inputs.
  Values inspect(torch::jit::Node& node, const Values& inputs);
  Values unpack(const Value& container, size_t count);
  Value attribute(const Value& object, const std::string& name);
  void setAttribute(const Value& object, const std::string& name, const Value& value);

  Findings findings_;
  Memory memory_;
  Flow flow_;
  IValues ivalues_;
  Dispatcher dispatcher_;
  std::deque<Frame> frames_;
  int nesting_ = 0;
};

}  // namespace jit2onnx
