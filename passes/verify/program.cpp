#include "passes/verify/program.h"

#include <c10/core/GradMode.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <sstream>

#include "passes/bridge/silence.h"

namespace jit2onnx::checking {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
namespace aten = c10::aten;

bool isRecurrentLayer(const jit::Node& node) {
  const bool recurrent = node.kind() == aten::lstm || node.kind() == aten::gru ||
                         node.kind() == aten::rnn_tanh || node.kind() == aten::rnn_relu;
  return recurrent && node.maybeSchema() != nullptr && node.schema().overload_name() == "input";
}

bool givesDevice(const jit::Node& node) {
  return node.outputs().size() == 1 && node.blocks().empty() &&
         node.outputs()[0]->type()->kind() == c10::TypeKind::DeviceObjType;
}

}  // namespace

jit::Module workingCopy(const jit::Module& module) {
  // Objects written in C++, such as packed quantized weights, may have no way to be copied.
  c10::IValue::HashIdentityIValueMap shared;
  const c10::IValue original = module._ivalue();
  original.visit([&](const c10::IValue& value) {
    if (value.isCustomClass()) shared.emplace(value, value);
    return value.isCustomClass();
  });
  const c10::NoGradGuard noGrad;
  // Given a device, `deepcopy` only moves tensors, and shares those that are there already.
  c10::IValue::HashIdentityIValueMap unmoved = shared;
  jit::Module copy(original.deepcopy(shared).deepcopy(unmoved, c10::Device(c10::kCPU)).toObject());
  for (jit::Module part : copy.modules()) {
    if (part.type()->hasAttribute("training")) part.setattr("training", false);
  }
  return copy;
}

Program::Program(const jit::Method& method) : source_(method), branches_(source_) {
  jit::Graph& graph = *source_.graph();
  for (jit::Node* node : source_.nodes()) {
    const jit::WithInsertPoint here(node);
    if (node->kind() == prim::Print || node->kind() == aten::warn) {
      node->destroy();
    } else if (node->kind() == c10::Symbol::aten("cuda")) {
      node->output()->replaceAllUsesWith(node->input(0));
      node->destroy();
    } else if (givesDevice(*node)) {
      node->output()->replaceAllUsesWith(graph.insertConstant(c10::Device(c10::kCPU)));
      node->destroy();
    } else if (node->kind() == prim::Constant && node->hasAttribute(c10::attr::value) &&
               node->kindOf(c10::attr::value) == jit::AttributeKind::t) {
      // The program may write to a constant, which the caller's graph shares.
      node->t_(c10::attr::value, node->t(c10::attr::value).detach().cpu().clone());
    } else if (isRecurrentLayer(*node)) {
      guardHiddenState(*node);
    }
  }
  code_ = jit::Code(branches_.instrumented(), method.name());
}

/// LibTorch leaves it to Python to check that a recurrent layer's state has the input's batch size,
/// and writes out of bounds if a trace has baked in another. A reshape to that size raises first.
void Program::guardHiddenState(jit::Node& layer) {
  jit::Graph& graph = *source_.graph();
  const jit::Node* before = layer.prev();
  const auto sizeOf = [&](jit::Value* x, const jit::NamedValue& axis) {
    return graph.insert(aten::size, {x, axis});
  };
  jit::Value* batchAxis =
      graph.insert(aten::Int, {graph.insert(aten::__not__, {layer.namedInput("batch_first")})});
  jit::Value* batch = sizeOf(layer.input(0), batchAxis);
  for (int64_t i = 0; i < (layer.kind() == aten::lstm ? 2 : 1); ++i) {
    jit::Value* state = layer.input(1);
    if (layer.kind() == aten::lstm) state = graph.insert(aten::__getitem__, {state, i});
    jit::Node* shape =
        graph.createList(c10::IntType::get(), {sizeOf(state, 0), batch, sizeOf(state, 2)});
    graph.insert(aten::reshape, {state, graph.insertNode(shape)->output()});
  }
  for (const jit::Node* added = before->next(); added != &layer; added = added->next())
    source_.attribute(*added, layer);
}

c10::IValue Program::run(const jit::Module& self, std::vector<c10::IValue> arguments,
                         const Branches::Flags& reached) const {
  arguments.emplace_back(reached);
  arguments.insert(arguments.begin(), self._ivalue());
  interpret(code_, arguments);
  return c10::ivalue::Tuple::create(std::move(arguments));
}

const Program::Step& Program::stepOf(jit::Node& node) const {
  if (const auto known = steps_.find(&node); known != steps_.end()) return known->second;
  const auto alone = std::make_shared<jit::Graph>();
  std::vector<jit::Value*> inputs;
  jit::Node* copy = alone->appendNode(alone->createClone(&node, [&](jit::Value* input) {
    inputs.push_back(input);
    return alone->addInput()->setType(input->type());
  }));
  for (jit::Value* output : copy->outputs()) alone->registerOutput(output);
  return steps_.emplace(&node, Step{jit::Code(alone, "node"), inputs}).first->second;
}

void interpret(const jit::Code& code, jit::Stack& stack) {
  const jit::GraphOptimizerEnabledGuard unoptimized(false);
  const c10::NoGradGuard noGrad;
  const Silence silence;
  jit::InterpreterState(code).run(stack);
}

std::string causeOf(const std::exception& error) {
  std::istringstream text(messageOf(error));
  // The interpreter puts tracebacks first, and then the cause after the name of its type.
  std::string cause;
  for (std::string line; std::getline(text, line);) {
    const std::string type = line.substr(0, line.find(": "));
    const bool namesType = type.find_first_of(" /") == std::string::npos &&
                           (type.ends_with("Error") || type.ends_with("Exception"));
    if (cause.empty() || namesType) cause = line;
  }
  constexpr std::string_view kPlain = "RuntimeError: ";
  return cause.starts_with(kPlain) ? cause.substr(kPlain.size()) : cause;
}

}  // namespace jit2onnx::checking
