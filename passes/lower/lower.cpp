#include "passes/lower/lower.h"

#include <c10/core/GradMode.h>
#include <torch/csrc/jit/passes/inliner.h>

#include "passes/cleanup/batch_norm.h"
#include "passes/cleanup/fusion_fences.h"
#include "passes/lower/arguments.h"
#include "passes/lower/commit.h"
#include "passes/lower/report.h"
#include "passes/lower/results.h"
#include "passes/lower/state.h"
#include "passes/lower/walk.h"
#include "symbolic/core/builder.h"

namespace jit2onnx {
namespace {

struct Request {
  torch::jit::Graph& graph;
  const torch::jit::Module* module;
  const Options& options;
  const Registry& rules;
  bool takesSelf = false;
  std::vector<c10::Argument> parameters = {};
};

void findParameters(Request& request, const c10::FunctionSchema* schema) {
  const auto inputs = request.graph.inputs();
  request.takesSelf = !inputs.empty() && inputs[0]->type()->is_module();
  if (request.takesSelf && request.module == nullptr && inputs[0]->hasUses()) {
    throw UsageError("the graph reads from its module, so that module must be given too");
  }
  for (size_t i = request.takesSelf ? 1 : 0; i < inputs.size(); ++i) {
    const std::string name =
        inputs[i]->hasDebugName() ? inputs[i]->debugNameBase() : message("input", i);
    // A traced graph's types hold the example's sizes, which do not bind the export.
    const c10::Argument declared =
        schema != nullptr ? schema->arguments().at(i) : c10::Argument(name, inputs[i]->type());
    request.parameters.push_back(declared.cloneWithType(c10::unshapedType(declared.type())));
  }
}

/// One walk of the model, at one opset.
class Attempt {
 public:
  Attempt(const Request& request, int opset)
      : builder_({opset, request.options.target == Target::OnnxRuntime, request.options.nanGuards}),
        walk_(request.rules, request.options.passThrough) {
    Findings& findings = walk_.findings();
    const Value self = request.module == nullptr
                           ? Value()
                           : walk_.ivalues().module(request.module->_ivalue(),
                                                    request.options.weights != Weights::Folded);
    const auto call = [&](Interface& interface) {
      Values arguments = bindArguments(request.parameters, request.options.inputs, walk_.memory(),
                                       walk_.ivalues(), interface);
      if (request.takesSelf) arguments.insert(arguments.begin(), self);
      addOutputs(walk_.run(request.graph, arguments), request.options, walk_.memory(), interface);
    };
    try {
      draft_ = &walkWithState(walk_.memory(), request.options.stateAsInputs, interface_, call);
      if (!findings.fatal) checkBlocks(*draft_, interface_);
      return;
    } catch (const ModelRaises& raised) {
      findings.list(std::make_shared<Failed>(
          message("the model raises for inputs of these types and shapes: ", raised.what()),
          findings.raisedAt));
    } catch (const OverLimit& over) {
      findings.list(findings.unlisted(over.what()));
    } catch (const Refusal& refusal) {
      findings.fail(refusal);
    }
    findings.fatal = true;
  }

  bool succeeded() { return !walk_.findings().fatal; }
  std::vector<Problem> problems() { return problemsOf(walk_.findings().failures); }

  /// The lowest opset that lifts all the failures that any opset does, or 0.
  int neededOpset() {
    int needed = 0;
    for (const Value& failure : walk_.findings().failures) {
      needed = std::max(needed, failure.as<Failed>()->neededOpset);
    }
    return needed;
  }

  Lowering commitTo(torch::jit::Graph& graph, const Options& options) {
    checkNames(interface_);
    std::vector<HiddenWeight> hidden;
    for (const auto& [name, value, tensor] : walk_.ivalues().hiddenWeights()) {
      if (tensor)
        hidden.push_back({tensor, {name, [value] { return value.cpu(); }, options.weights}});
    }
    const auto dump = [&](const char* stage) {
      if (!options.dump) return;
      const auto copy = std::make_shared<torch::jit::Graph>();
      commit(*draft_, interface_, hidden, *copy);
      options.dump(stage, copy->toString(false));
    };
    dump("lowered");
    foldBatchNorms(*draft_, interface_);
    fenceUnsafeFusions(*draft_);
    dump("cleaned");
    Lowering lowering = commit(*draft_, interface_, hidden, graph);
    lowering.warnings = walk_.findings().warnings;
    lowering.customOpsets = options.customOpsets;
    return lowering;
  }

 private:
  Builder builder_;
  Walk walk_;
  Interface interface_;
  Block* draft_ = nullptr;
};

/// A node behind a failed one is not checked, so only a whole walk shows that an opset works.
std::string opsetAdvice(const Request& request, int opset) {
  for (int tried = request.options.opset; opset > tried;) {
    Attempt attempt(request, opset);
    if (attempt.succeeded())
      return message("The lowest opset that converts this model is ", opset, ".");
    tried = std::exchange(opset, attempt.neededOpset());
  }
  return {};
}

}  // namespace

Lowering lower(torch::jit::Graph& graph, const torch::jit::Module* module, const Options& options,
               const c10::FunctionSchema* schema, const Registry& rules) {
  if (options.opset < kOldestOpset || options.opset > kNewestOpset) {
    throw UsageError(message("opset ", options.opset, " is out of range; choose one from ",
                             kOldestOpset, " to ", kNewestOpset));
  }
  for (const auto& [domain, version] : options.customOpsets) {
    if (domain.empty() || domain == "ai.onnx" || version < 1) {
      throw UsageError(message(
          "a custom opset needs a domain other than ONNX's own and a version of at least 1, not '",
          domain, "' at ", version));
    }
  }
  if (options.dump) {
    const std::shared_ptr<torch::jit::Graph> inlined = graph.copy();
    torch::jit::Inline(*inlined);
    options.dump("torchscript", inlined->toString());
  }
  const c10::NoGradGuard noGrad;
  Request request = {graph, module, options, rules};
  findParameters(request, schema);
  Attempt attempt(request, options.opset);
  if (attempt.succeeded()) return attempt.commitTo(graph, options);
  throw conversionError(attempt.problems(), opsetAdvice(request, attempt.neededOpset()));
}

Lowering lower(torch::jit::Graph& graph, const torch::jit::Module* module, const Options& options) {
  return lower(graph, module, options, nullptr, builtInRules());
}

}  // namespace jit2onnx
