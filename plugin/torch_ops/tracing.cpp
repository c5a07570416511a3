// The operators of torch.ops.jit2onnx that Python traces an eager model with.

#include <torch/csrc/jit/api/module.h>
#include <torch/library.h>

#include "jit2onnx/passes.h"
#include "passes/bridge/examples.h"
#include "plugin/torch_ops/python_errors.h"
#include "symbolic/ir/custom_node.h"
#include "symbolic/ir/data_flow.h"
#include "symbolic/ir/onnx_operators.h"

namespace jit2onnx {
namespace {

namespace jit = torch::jit;

/// Python can add an attribute to a module, but cannot say that it is a weight.
void addWeight(const c10::IValue& module, const std::string& name, const at::Tensor& value,
               bool isParameter) {
  module.toModule().register_attribute(name, c10::TensorType::get(), value, isParameter,
                                       /*is_buffer=*/!isParameter);
}

DataFlow::Ids idsOf(c10::ArrayRef<const jit::Value*> values) {
  DataFlow::Ids ids;
  for (const jit::Value* value : values) ids.push_back(static_cast<int>(value->unique()));
  return ids;
}

/// What the values of a converted graph are computed from.
class Origins {
 public:
  explicit Origins(const jit::Graph& graph) { add(*graph.block()); }

  const DataFlow::Ids& randomValues() const { return random_; }
  std::unordered_set<int> reachedByContent(const DataFlow::Ids& sources) {
    return contents_.reachedFrom(sources, true);
  }
  std::unordered_set<int> reachedAtAll(const DataFlow::Ids& sources) {
    return anything_.reachedFrom(sources, true);
  }

 private:
  void add(const jit::Block& block) {
    for (const jit::Node* node : block.nodes()) {
      // Nothing tells what decides the shapes that a custom node gives.
      const bool isCustom = node->hasAttributeS(kDomainAttribute);
      const std::string_view type = isCustom ? "NonZero" : node->kind().toUnqualString();
      const DataFlow::Ids inputs = idsOf(node->inputs());
      const DataFlow::Ids outputs = idsOf(node->outputs());
      contents_.addNode(type, inputs, outputs);
      anything_.addNode(type == "Shape" || type == "Size" ? "Identity" : type, inputs, outputs);
      if (isRandomOperator(type)) random_.insert(random_.end(), outputs.begin(), outputs.end());
      for (const jit::Block* inner : node->blocks()) {
        add(*inner);
        for (DataFlow* flow : {&contents_, &anything_})
          flow->addBlock(inputs, outputs, idsOf(inner->inputs()), idsOf(inner->outputs()));
      }
      for (const jit::Value* output : node->outputs()) {
        const auto tensor = output->type()->cast<c10::TensorType>();
        if (tensor && tensor->symbolic_sizes().isComplete())
          contents_.fixShape(static_cast<int>(output->unique()));
      }
    }
  }

  DataFlow contents_;
  DataFlow anything_;
  DataFlow::Ids random_;
};

/// For each of a trace's first `count` results, the sum of: 1 if it depends on the inputs' sizes
/// alone, 2 if on their values, 4 if on the module's state, and 8 if on that state's sizes alone.
std::vector<int64_t> dependence(const c10::IValue& trace, const std::vector<std::string>& specs,
                                int64_t count, int64_t opset) try {
  const jit::Module module = trace.toModule();
  const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
  while (std::ssize(graph->outputs()) > count) graph->eraseOutput(count);
  Options options;
  for (const std::string& spec : specs) options.inputs.emplace_back(spec);
  options.opset = static_cast<int>(opset);
  options.stateAsInputs = true;
  options.passThrough = true;
  const Lowering lowering = lower(*graph, &module, options);

  const jit::Graph& converted = *graph;
  const auto fed = converted.inputs().slice(0, lowering.inputNames.size());
  Origins origins(converted);
  DataFlow::Ids inputs = idsOf(fed.slice(0, specs.size()));
  inputs.insert(inputs.end(), origins.randomValues().begin(), origins.randomValues().end());
  const DataFlow::Ids results = idsOf(converted.outputs().slice(0, count));
  std::vector<int64_t> found(count);
  const auto mark = [&](const DataFlow::Ids& sources, int64_t forContent, int64_t forSizes) {
    const std::unordered_set<int> byContent = origins.reachedByContent(sources);
    const std::unordered_set<int> atAll = origins.reachedAtAll(sources);
    for (size_t i = 0; i < results.size(); ++i) {
      if (atAll.contains(results[i]))
        found[i] += byContent.contains(results[i]) ? forContent : forSizes;
    }
  };
  mark(inputs, 2, 1);
  mark(idsOf(fed.slice(specs.size())), 4, 8);
  return found;
} catch (const Error& error) {
  rethrowForPython(error);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_add_weight(Any module, str name, Tensor value, bool is_parameter) -> ()",
              addWeight);
  library.def("_dependence(Any trace, str[] specs, int count, int opset) -> int[]", dependence);
  // With `view_copy` in its place, the tracer would drop a write to the view as dead code.
  library.def(
      "_view_as_dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)",
      torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd,
                      [](const at::Tensor& x, c10::ScalarType dtype) { return x.view(dtype); }));
  library.def("_distinct_names(str[] names) -> str[]", distinctNames);
}

}  // namespace jit2onnx
