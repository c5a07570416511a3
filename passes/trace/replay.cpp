#include "passes/trace/replay.h"

#include <ATen/CPUGeneratorImpl.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include "symbolic/support/refusal.h"

namespace jit2onnx::tracing {
namespace {

/// Fresh memory may still hold what the model wrote there by hand a moment ago.
void fillEmptyTensors(jit::Graph& graph) {
  constexpr int64_t kUnlikely = 77;
  for (jit::Node* node : graph.nodes()) {
    const std::string_view name = node->kind().toQualString();
    if (!name.starts_with("aten::empty") && !name.starts_with("aten::new_empty")) continue;
    const jit::WithInsertPoint after(node->next());
    graph.insert(c10::aten::fill_, {node->output(), kUnlikely});
  }
}

Tensors interpret(jit::Graph& graph, jit::Stack stack) {
  const std::shared_ptr<jit::Graph> filled = graph.copy();
  fillEmptyTensors(*filled);
  const jit::Code code(filled, "forward");
  jit::InterpreterState(code).run(stack);
  Tensors outputs;
  for (const c10::IValue& output : stack) outputs.push_back(output.toTensor());
  return outputs;
}

bool isClose(const at::Tensor& got, const at::Tensor& wanted) {
  if (got.sizes() != wanted.sizes() || got.dtype() != wanted.dtype()) return false;
  if (!got.is_floating_point() || got.numel() == 0) return got.equal(wanted);
  // The kernels are the same, and only recovered floats may be rounded differently.
  const double tolerance = got.element_size() < 4 ? 1e-2 : 1e-4;
  const double scale = wanted.nan_to_num(0, 0, 0).abs().median().item<double>();
  return got.allclose(wanted, tolerance, tolerance * scale, /*equal_nan=*/true);
}

at::Tensor stateOf(at::Generator generator) {
  const std::scoped_lock lock(generator.mutex());
  return generator.get_state();
}

/// Makes random operators draw again what they drew since `state`.
void rewind(at::Generator generator, const at::Tensor& state, const jit::Graph& graph) {
  const auto nodes = graph.nodes();
  const bool isRandom = std::any_of(
      nodes.begin(), nodes.end(), [](const jit::Node* node) { return node->isNondeterministic(); });
  if (!isRandom || stateOf(generator).equal(state)) return;
  const std::scoped_lock lock(generator.mutex());
  generator.set_state(state);
}

}  // namespace

void checkReplay(jit::Graph& graph, const Recording& pattern, const Function& function,
                 const Tensors& inputs, const Sizes& sizes) {
  const at::Generator& generator = at::detail::getDefaultCPUGenerator();
  const at::Tensor randomState = stateOf(generator);
  Tensors copies;
  for (const at::Tensor& input : inputs) copies.push_back(input.clone());
  const Run wanted = record(function, copies, pattern.leaves);
  if (wanted.outcome.error) return;

  jit::Stack stack(inputs.begin(), inputs.end());
  for (size_t i = 0; i < pattern.leaves.size(); ++i) {
    const Leaf& leaf = pattern.leaves[i];
    const bool isWritten = leaf.isWritten || leaf.isCopy || wanted.recording.leaves.at(i).isWritten;
    stack.emplace_back(isWritten ? leaf.value.clone() : leaf.value);
  }
  rewind(generator, randomState, graph);
  std::string how = "does not give what the model gives";
  try {
    if (std::ranges::equal(interpret(graph, std::move(stack)), wanted.outputs, isClose)) return;
  } catch (const std::exception& error) {
    how = message("throws: ", error.what());
  }
  refuseTrace({{.reason = message("at ", toText(sizes), ", the trace ", how), .count = 1}},
              "A trace sees operators only. Look for a write through data_ptr or an accessor, and "
              "for work on another thread.");
}

}  // namespace jit2onnx::tracing
