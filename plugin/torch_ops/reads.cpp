// Marks in a trace each place where the number in a tensor is read. PyTorch's argument parser does
// that unseen by Python, and for many parameters the tracer then records a constant.

#include <ATen/record_function.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/library.h>

namespace jit2onnx {
namespace {

namespace tracer = torch::jit::tracer;

std::unique_ptr<at::ObserverContext> beforeOperator(const at::RecordFunction& call) {
  const auto& tracing = tracer::getTracingState();
  if (!tracing || std::string_view(call.name()) != "aten::item") return nullptr;
  const c10::IValue x = call.inputs().back();
  if (!tracing->hasValue(x)) return nullptr;
  torch::jit::Graph& graph = *tracing->graph;
  const c10::Symbol kind = c10::Symbol::fromQualString("jit2onnx::_read");
  tracer::recordSourceLocation(graph.insertNode(graph.create(kind, {tracing->getValue(x)}, 0)));
  return nullptr;
}

/// Until it is stopped, this thread's traces get nodes that no graph may keep.
int64_t startMarkingReads() {
  return static_cast<int64_t>(at::addThreadLocalCallback(at::RecordFunctionCallback(beforeOperator)
                                                             .needsInputs(true)
                                                             .scopes({at::RecordScope::FUNCTION})));
}

void stopMarkingReads(int64_t handle) { at::removeCallback(handle); }

}  // namespace

TORCH_LIBRARY_FRAGMENT(jit2onnx, library) {
  library.def("_start_marking_reads() -> int", startMarkingReads);
  library.def("_stop_marking_reads(int handle) -> ()", stopMarkingReads);
}

}  // namespace jit2onnx
