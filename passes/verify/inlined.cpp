#include "passes/verify/inlined.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>

#include "passes/bridge/autocast.h"
#include "passes/bridge/hooks.h"
#include "passes/report/problems.h"
#include "symbolic/support/names.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

/// Null for anything but a call whose target is known and has a graph.
jit::Function* calleeOf(jit::Node& node) {
  jit::Function* callee = nullptr;
  const auto method = [&](const std::string& name) -> jit::Function* {
    const auto type = node.input(0)->type()->cast<c10::ClassType>();
    return type ? type->findMethod(name) : nullptr;
  };
  if (node.kind() == prim::CallFunction)
    callee = node.input(0)->type()->expectRef<c10::FunctionType>().function();
  if (node.kind() == prim::CallMethod) callee = method(node.s(c10::attr::name));
  if (node.kind() == prim::Enter) callee = method("__enter__");
  if (node.kind() == prim::Exit) callee = method("__exit__");
  return callee != nullptr && callee->isGraphFunction() ? callee : nullptr;
}

/// What PyTorch cannot run is an export's to refuse, if a call ever gets there.
std::shared_ptr<jit::Graph> withAutocastIfItRuns(jit::Graph& graph) try {
  return withAutocastApplied(graph);
} catch (const Refusal&) {
  return nullptr;
}

std::string pathOf(const jit::Value& module) {
  const jit::Node& node = *module.node();
  if (node.kind() != prim::GetAttr) return {};
  return childPath(pathOf(*node.input()), node.s(c10::attr::name));
}

void collect(jit::Block& block, std::vector<jit::Node*>& nodes) {
  for (jit::Node* node : block.nodes()) {
    nodes.push_back(node);
    for (jit::Block* inner : node->blocks()) collect(*inner, nodes);
  }
}

}  // namespace

InlinedGraph::InlinedGraph(const jit::Method& method)
    : graph_(graphOfCall(method)), calls_(std::make_shared<jit::Graph>()) {
  if (const auto withCasts = withAutocastIfItRuns(*graph_)) graph_ = withCasts;
  expand(graph_->param_node()->next(), graph_->return_node(), frames_.emplace_back());
  for (jit::Node* node : nodes()) {
    const bool namesFunction = node->kind() == prim::Constant &&
                               node->output()->type()->kind() == c10::TypeKind::FunctionType;
    if (namesFunction && !node->hasUses()) node->destroy();
  }
}

void InlinedGraph::expand(jit::Node* first, jit::Node* end, const Frame& frame) {
  while (first != end) {
    jit::Node& node = *std::exchange(first, first->next());
    sites_[&node] = {&node, &frame};
    for (jit::Block* block : node.blocks())
      expand(*block->nodes().begin(), block->return_node(), frame);
    if (calleeOf(node) != nullptr) expandCall(node, frame);
  }
}

void InlinedGraph::expandCall(jit::Node& call, const Frame& frame) {
  jit::Function& callee = *calleeOf(call);
  callee.ensure_defined();
  jit::Graph& compiled = *jit::toGraphFunction(callee).graph();
  const std::shared_ptr<jit::Graph> withCasts = withAutocastIfItRuns(compiled);
  jit::Graph& body = withCasts ? *withCasts : compiled;
  jit::Node* standIn = calls_->appendNode(calls_->create(call.kind(), 0));
  standIn->setSourceRange(call.sourceRange());
  const bool entersModule = call.input(0)->type()->is_module();
  const Frame& inner = frames_.emplace_back(
      Frame{{standIn, &frame}, entersModule ? pathOf(*call.input(0)) : frame.modulePath});

  jit::Node* before = call.prev();
  std::vector<jit::Value*> arguments =
      call.inputs().slice(call.kind() == prim::CallFunction ? 1 : 0).vec();
  std::vector<jit::Value*> results;
  {
    const jit::WithInsertPoint here(&call);
    // `__exit__` is told of no exception.
    while (arguments.size() < body.inputs().size())
      arguments.push_back(graph_->insertConstant(c10::IValue()));
    results = jit::insertGraph(*graph_, body, arguments);
  }
  for (size_t i = 0; i < call.outputs().size(); ++i)
    call.output(i)->replaceAllUsesWith(results.at(i));
  expand(before->next(), &call, inner);
  call.destroy();
}

std::vector<jit::Node*> InlinedGraph::nodes() const {
  std::vector<jit::Node*> all;
  collect(*graph_->block(), all);
  return all;
}

Problem InlinedGraph::describe(const jit::Node& node, const std::string& reason) const {
  return problemsOf({std::make_shared<Failed>(Refusal(reason), sites_.at(&node))}).at(0);
}

void InlinedGraph::attribute(const jit::Node& added, const jit::Node& origin) {
  sites_[&added] = sites_.at(&origin);
}

}  // namespace jit2onnx::checking
