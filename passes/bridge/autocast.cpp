#include "passes/bridge/autocast.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/autocast.h>
#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/passes/peephole.h>

#include "symbolic/support/neutral_state.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

bool isAutocast(const jit::Value& context) {
  const auto type = context.type()->cast<c10::ClassType>();
  return type && type->name() && type->name()->name() == "autocast" &&
         type->name()->prefix().starts_with("__torch__.torch.");
}

bool entersAutocast(jit::Block& block) {
  for (jit::Node* node : block.nodes()) {
    if (node->kind() == prim::Enter && isAutocast(*node->input(0))) return true;
    for (jit::Block* inner : node->blocks()) {
      if (entersAutocast(*inner)) return true;
    }
  }
  return false;
}

/// LibTorch's own inliner would run the pass on each callee, and the pass crashes the process on a
/// question whether autocast is on, if it is. So those are taken out along the way.
void inlineCalls(jit::Block& block) {
  for (auto next = block.nodes().begin(); next != block.nodes().end();) {
    jit::Node* node = *next++;
    for (jit::Block* inner : node->blocks()) inlineCalls(*inner);
    require(node->kind() != c10::Symbol::aten("is_autocast_cpu_enabled"),
            "PyTorch cannot run is_autocast_cpu_enabled() in a scripted function with autocast");
    if (node->kind() == c10::Symbol::aten("is_autocast_enabled")) {  // That of CUDA.
      const jit::WithInsertPoint here(node);
      node->output()->replaceAllUsesWith(block.owningGraph()->insertConstant(false));
      node->destroy();
    } else if (jit::GraphFunction* callee = jit::tryToGraphFunction(node)) {
      callee->ensure_defined();
      const std::shared_ptr<jit::Graph> body = callee->graph()->copy();
      inlineCalls(*body->block());
      if (node->kind() == prim::CallFunction) node->removeInput(0);
      jit::inlineCallTo(node, callee, body.get());
    }
  }
}

}  // namespace

std::shared_ptr<jit::Graph> withAutocastApplied(jit::Graph& graph) {
  if (!entersAutocast(*graph.block())) return nullptr;
  const NeutralState neutral;
  std::shared_ptr<jit::Graph> copy = graph.copy();
  inlineCalls(*copy->block());
  try {
    // The executor's steps, in its order. The first two make constants of a block's arguments.
    jit::PeepholeOptimize(copy, /*disable_shape_peepholes=*/true);
    jit::ConstantPropagationImmutableTypes(copy);
    jit::Autocast(copy);
  } catch (const std::exception& error) {
    refuse("PyTorch cannot run this use of autocast in a scripted function: ", messageOf(error));
  }
  return copy;
}

}  // namespace jit2onnx
