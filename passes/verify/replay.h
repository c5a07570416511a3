#pragma once

#include <torch/csrc/jit/api/module.h>

#include <functional>
#include <unordered_map>

#include "passes/verify/divergence.h"

namespace jit2onnx::checking {

/// One call of a program, run a node at a time to see what each gives.
class Replay {
 public:
  enum class Record : uint8_t {
    Nothing,
    /// Follows the branches that are taken and unrolls the loops, to record what is inside them.
    InsideBlocks,
    /// Records each branch or loop as one node.
    WholeBlocks,
  };
  /// A tensor or number that a node gave.
  struct Probe {
    const torch::jit::Node* node;  // In the program.
    torch::jit::Value* value;      // In `graph`. Later writes do not change it.
    at::Tensor expected;
    /// The node's arguments as they were, if its result may be open.
    std::vector<c10::IValue> arguments = {};
  };

  struct Hooks {
    /// May replace the arguments of a node that is about to run.
    std::function<void(const torch::jit::Node&, torch::jit::Stack&)> before;
    /// May change the content of a tensor that it has just given.
    std::function<void(const torch::jit::Node&, const at::Tensor&)> after;
  };

  /// `self` is changed as by a call.
  Replay(const Program& program, const torch::jit::Module& self,
         const std::vector<c10::IValue>& arguments, Record record, Hooks hooks = {});

  /// The nodes that ran, with the program's inputs and no outputs.
  const std::shared_ptr<torch::jit::Graph>& graph() const { return graph_; }
  const std::vector<Probe>& probes() const { return probes_; }
  /// The node that raised, or null.
  const torch::jit::Node* raisedAt() const { return raisedAt_; }
  /// What a value of the program was last. With a hook for results, only outputs are kept.
  const c10::IValue& valueOf(const torch::jit::Value* value) const;

 private:
  struct Bound {
    c10::IValue value;
    torch::jit::Value* twin = nullptr;  // In `graph`.
  };
  using Bindings = std::vector<Bound>;

  void bind(c10::ArrayRef<torch::jit::Value*> names, const Bindings& bindings);
  Bindings lookUp(c10::ArrayRef<torch::jit::Value*> names) const;
  Bindings runBlock(torch::jit::Block& block, const Bindings& arguments);
  Bindings runLoop(torch::jit::Node& loop);
  Bindings runNode(torch::jit::Node& node);
  void release(const torch::jit::Node& node);
  bool isRecording() const;
  void probe(const torch::jit::Node& node, const Bound& result);

  const Program& program_;
  Record record_;
  Hooks hooks_;
  std::shared_ptr<torch::jit::Graph> graph_;
  std::unordered_map<const torch::jit::Value*, Bound> bound_;
  std::vector<Probe> probes_;
  const torch::jit::Node* raisedAt_ = nullptr;
};

/// The expectation, with the results and the state that a replay gives. Empty if that raises.
std::optional<Expectation> replayed(const Subject& subject, Expectation expectation,
                                    const Replay::Hooks& hooks);

/// A replay fills such a node's result with zeros.
bool leavesUninitialized(const torch::jit::Node& node);

}  // namespace jit2onnx::checking
