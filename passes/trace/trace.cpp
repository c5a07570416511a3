#include "passes/trace/trace.h"

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/passes/normalize_ops.h>
#include <torch/nn/module.h>

#include "passes/trace/alignment.h"
#include "passes/trace/generalize.h"
#include "passes/trace/replay.h"
#include "passes/trace/samples.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

/// Puts a module in eval mode, and then each of its parts back in the mode that it was in.
class EvalMode {
 public:
  explicit EvalMode(torch::nn::Module* module) {
    if (module == nullptr) return;
    remember(*module);
    // A module in eval mode is not written to, so several threads may trace it.
    if (std::ranges::none_of(modes_, [](const auto& mode) { return mode.second; })) modes_.clear();
    if (!modes_.empty()) module->eval();
  }
  EvalMode(const EvalMode&) = delete;
  EvalMode& operator=(const EvalMode&) = delete;

  ~EvalMode() {
    // `train` reaches the children too, which is why they come after their parents.
    for (const auto& [module, training] : modes_) module->train(training);
  }

 private:
  void remember(torch::nn::Module& module) {
    modes_.emplace_back(&module, module.is_training());
    for (const auto& child : module.children()) remember(*child);
  }

  std::vector<std::pair<torch::nn::Module*, bool>> modes_;
};

/// In the order of a `state_dict`.
void addWeights(const torch::nn::Module& module, const std::string& prefix,
                std::vector<Leaf>& weights) {
  const auto add = [&](const auto& tensors, bool areParameters) {
    for (const auto& tensor : tensors) {
      if (!tensor.value().defined()) continue;
      if (!tensor.value().is_cpu()) {
        throw UsageError(message("'", prefix, tensor.key(),
                                 "' is not on the CPU; call to(torch::kCPU) on the module first"));
      }
      weights.push_back({tensor.value(), prefix + tensor.key(), areParameters});
    }
  };
  add(module.named_parameters(/*recurse=*/false), true);
  add(module.named_buffers(/*recurse=*/false), false);
  for (const auto& child : module.named_children())
    addWeights(*child.value(), prefix + child.key() + ".", weights);
}

/// The runs of one model, each checked against the others as it comes.
class Recordings {
 public:
  Recordings(const Model& model, const Options& options) : model_(model), options_(options) {
    if (model.module != nullptr) addWeights(*model.module, "", weights_);
  }

  Run run(const Sizes& sizes, Data data) const {
    return record(model_.function, sampleInputs(options_.inputs, sizes, data), weights_);
  }

  Outcome add(const Sizes& sizes, Data data) {
    Run result = run(sizes, data);
    if (result.outcome.error) return result.outcome;
    result.recording.sizes = sizes;
    const Recording& added = all.emplace_back(std::move(result.recording));
    checkDataReads(added,
                   options_.weights == Weights::Overridable || options_.weights == Weights::Inputs);
    const Recording* other = &added;
    if (pattern == nullptr || isFuller(added, *pattern)) std::swap(pattern, other);
    // Now and not later, as a loop over an axis would make the larger traces enormous.
    if (other != nullptr) align(*pattern, *other);
    return result.outcome;
  }

  std::deque<Recording> all;
  const Recording* pattern = nullptr;

 private:
  const Model& model_;
  const Options& options_;
  std::vector<Leaf> weights_;
};

/// A module whose attributes are the leaves, and whose `forward` is the graph.
jit::Module asModule(const std::shared_ptr<jit::Graph>& graph, const Recording& pattern) {
  jit::Module module("__torch__.Traced");
  const size_t inputs = pattern.inputCount();
  jit::Value* self = graph->insertInput(0, "self")->setType(module.type());
  for (size_t i = 0; i < inputs; ++i) graph->inputs()[1 + i]->setDebugName(message("input", i));
  if (graph->outputs().size() > 1) {
    jit::Value* tuple = graph->insertNode(graph->createTuple(graph->outputs()))->output();
    while (!graph->outputs().empty()) graph->eraseOutput(0);
    graph->registerOutput(tuple);
  }
  const jit::WithInsertPoint start(graph->param_node()->next());
  int constants = 0;
  for (const Leaf& leaf : pattern.leaves) {
    std::string name = leaf.name;
    while (name.empty() || module.hasattr(name)) name = message("constant_", constants++);
    const bool isBuffer = !leaf.name.empty() && !leaf.isParameter;
    module.register_attribute(name, c10::TensorType::get(), leaf.value, leaf.isParameter, isBuffer);
    graph->inputs()[1 + inputs]->replaceAllUsesWith(graph->insertGetAttr(self, name));
    graph->eraseInput(1 + inputs);
  }
  jit::NormalizeOps(graph);
  module.type()->addMethod(module._ivalue()->compilation_unit()->create_function(
      c10::QualifiedName(module.type()->name().value(), "forward"), graph));
  return module;
}

}  // namespace

Traced trace(const Model& model, const Options& options, const RequestedSizes& requested) {
  const std::vector<FreeAxis> axes = freeAxesOf(options.inputs, requested);
  const c10::NoGradGuard noGrad;
  Recordings recordings(model, options);
  const EvalMode evalMode(model.module);
  // These runs are not kept, so a model may set things up in its first call.
  const Sizes start = findStart(
      axes, [&](const Sizes& sizes) { return recordings.run(sizes, Data::Plain).outcome; });
  for (const Data data : {Data::Plain, Data::Mixed, Data::High, Data::Low})
    recordings.add(start, data);
  if (recordings.pattern == nullptr) throw UsageError("the model ran once, and now throws");
  if (recordings.pattern->graph->outputs().empty()) throw UsageError("the model returns no tensor");
  Coverage coverage = probeSizes(
      axes, start, [&](const Sizes& sizes) { return recordings.add(sizes, Data::Plain); });

  const Recording& pattern = *recordings.pattern;
  const std::shared_ptr<jit::Graph> graph = generalize(pattern, recordings.all);
  const auto replay = [&](const Sizes& sizes, Data data) {
    checkReplay(*graph, pattern, model.function, sampleInputs(options.inputs, sizes, data), sizes);
  };
  for (const Data data : {Data::Plain, Data::Mixed, Data::High, Data::Low}) replay(start, data);
  for (const Sizes& sizes : coverage.largest) replay(sizes, Data::Plain);

  if (!pattern.trainingOperator.empty()) {
    coverage.warnings.push_back(
        message(pattern.trainingOperator,
                " ran in training mode, and is exported so; if that is not meant, "
                "call eval() on its module, or pass the module along with the function"));
  }
  return {asModule(graph, pattern), std::move(coverage.warnings)};
}

}  // namespace jit2onnx::tracing
