#include "passes/lower/lower.h"

#include "passes/bridge/anonymous_axes.h"
#include "passes/lower/arguments.h"
#include "passes/lower/results.h"
#include "passes/lower/state.h"
#include "passes/lower/state_inputs.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"

namespace jit2onnx {
namespace {

void refuseLivePlaceholders(const Draft& graph) {
  forEachLiveNode(*graph.main, Liveness(graph.interface), [](const Node& node) {
    require(!node.isPlaceholder, node.type.starts_with("Jagged")
                                     ? "a jagged tensor or length is used as a dense one"
                                     : "a complex or quantized tensor is used as a plain one");
  });
}

bool raisesOnEveryCall(Site site) {
  if (site.node == nullptr || site.node->kind() != c10::prim::RaiseException) return false;
  for (; site.node != nullptr; site = site.frame->caller) {
    if (site.node->owningBlock()->owningNode() != nullptr) return false;
  }
  return true;
}

}  // namespace

Source::Source(torch::jit::Graph& graph, const torch::jit::Module* module,
               const c10::FunctionSchema* schema)
    : graph(graph),
      module(module),
      takesSelf(!graph.inputs().empty() && graph.inputs()[0]->type()->is_module()) {
  const auto inputs = graph.inputs();
  if (takesSelf && module == nullptr && inputs[0]->hasUses()) {
    throw UsageError("the graph reads from its module, so that module must be given too");
  }
  for (size_t i = takesSelf ? 1 : 0; i < inputs.size(); ++i) {
    const std::string name =
        inputs[i]->hasDebugName() ? inputs[i]->debugNameBase() : message("input", i);
    // A traced graph's types hold the example's sizes, which do not bind the export.
    const c10::Argument declared =
        schema != nullptr ? schema->arguments().at(i) : c10::Argument(name, inputs[i]->type());
    parameters.push_back(declared.cloneWithType(c10::unshapedType(declared.type())));
  }
}

void lowerIntoDraft(const Source& source, const Options& options, Walk& walk) {
  Findings& findings = walk.findings();
  const Value self =
      source.module == nullptr
          ? Value()
          : walk.ivalues().module(source.module->_ivalue(), options.weights != Weights::Folded);
  const SortedSpecs sorted = sortSpecs(options, source.parameters, source.module);
  const std::vector<InputSpec> specs = withAllAxesNamed(sorted.ofArguments);
  const auto call = [&](Interface& interface) {
    Values arguments =
        bindArguments(source.parameters, specs, walk.memory(), walk.ivalues(), interface);
    if (source.takesSelf) arguments.insert(arguments.begin(), self);
    addOutputs(walk.walkModel(source.graph, arguments), options, walk.memory(), interface);
  };
  try {
    const StateOptions state = {options.stateAsInputs, withAllAxesNamed(sorted.ofState)};
    const WalkedCall walked = walkWithState(walk.memory(), state, draft().interface, call);
    draft().main = walked.block;
    if (!walked.start.empty())
      walk.metadata()[kStateKey] = startingValuesAsJson(walked.start, walk.ivalues(), findings);
  } catch (const ModelRaises& raised) {
    const Refusal misfit =
        raisesOnEveryCall(findings.raisedAt)
            ? Refusal(message("the model raises, whatever its inputs: ", raised.what()))
            : Refusal(RefusalKind::Misfit,
                      message("the model raises for inputs of these types and shapes: ",
                              raised.what()));
    findings.condemn(std::make_shared<Failed>(misfit, findings.raisedAt));
  }
  if (findings.isCondemned()) return;
  refuseLivePlaceholders(draft());
  checkNames(draft().interface);
}

}  // namespace jit2onnx
