#include "passes/bridge/hooks.h"

#include <torch/csrc/jit/ir/ir.h>

namespace jit2onnx {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;

jit::Value* tupleOf(jit::Graph& graph, c10::ArrayRef<jit::Value*> items) {
  return graph.insertNode(graph.createTuple(items))->output();
}

jit::Value* callHook(jit::Graph& graph, jit::Function& hook, std::vector<jit::Value*> arguments) {
  hook.ensure_defined();
  jit::Node* callee = graph.insertNode(graph.create(prim::Constant));
  callee->s_(c10::attr::name, hook.name());
  arguments.insert(arguments.begin(), callee->output()->setType(c10::FunctionType::create(&hook)));
  return graph.insertNode(graph.create(prim::CallFunction, arguments))
      ->output()
      ->setType(hook.getSchema().returns().at(0).type());
}

/// A hook that returns None leaves things as they were.
jit::Value* unlessNone(jit::Value* result, jit::Value* old) {
  const c10::TypePtr& type = result->type();
  if (type->kind() == c10::TypeKind::NoneType) return old;
  if (!c10::NoneType::get()->isSubtypeOf(*type)) return result;
  jit::Graph& graph = *result->owningGraph();
  jit::Value* isNone = graph.insert(c10::aten::__is__, {result, graph.insertConstant({})});
  jit::Node* choice = graph.insertNode(graph.create(prim::If, {isNone}));
  choice->addBlock()->registerOutput(old);
  choice->addBlock()->registerOutput(result);
  return choice->output()->setType(
      c10::unifyTypes(old->type(), type).value_or(c10::AnyType::get()));
}

}  // namespace

bool hasForwardHooks(const jit::Module& module) {
  return !module.type()->getForwardPreHooks().empty() || !module.type()->getForwardHooks().empty();
}

std::shared_ptr<jit::Graph> withForwardHooks(jit::Graph& forward, const jit::Module& module) {
  const auto graph = std::make_shared<jit::Graph>();
  for (jit::Value* input : forward.inputs()) graph->addInput()->copyMetadata(input);
  jit::Value* self = graph->inputs().at(0);
  std::vector<jit::Value*> arguments = graph->inputs().slice(1).vec();

  for (jit::Function* hook : module.type()->getForwardPreHooks()) {
    jit::Value* result = callHook(*graph, *hook, {self, tupleOf(*graph, arguments)});
    if (result->type()->kind() == c10::TypeKind::TupleType) {
      arguments = graph->insertNode(graph->createTupleUnpack(result))->outputs().vec();
    } else if (arguments.size() == 1) {
      arguments[0] = unlessNone(result, arguments[0]);
    }
  }
  std::vector<jit::Value*> inputs = arguments;
  inputs.insert(inputs.begin(), self);
  const std::vector<jit::Value*> results = jit::insertGraph(*graph, forward, inputs);
  jit::Value* output = results.size() == 1 ? results[0] : tupleOf(*graph, results);
  for (jit::Function* hook : module.type()->getForwardHooks())
    output =
        unlessNone(callHook(*graph, *hook, {self, tupleOf(*graph, arguments), output}), output);
  graph->registerOutput(output);
  return graph;
}

std::shared_ptr<jit::Graph> graphOfCall(const jit::Method& method) {
  const bool runsHooks = method.name() == "forward" && hasForwardHooks(method.owner());
  return runsHooks ? withForwardHooks(*method.graph(), method.owner()) : method.graph()->copy();
}

}  // namespace jit2onnx
