#include "passes/legalize/float64.h"

#include "symbolic/emit/builder.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

void narrow(Tensor& x) {
  if (!x || x.dtype() != DType::Float64) return;
  if (isStored(x)) {
    x = op("Cast", {x}, {{"to", DType::Float32}});
  } else {
    x.info().type.dtype = DType::Float32;
  }
}

/// Every value of one dtype changes at once, which no edit of a Rewriter can do.
void narrow(Block& block, const Liveness& liveness) {
  const Draft::Within within(block);
  for (Tensor& input : block.inputs) narrow(input);
  for (Node* node : std::vector(block.nodes)) {
    if (!liveness.isLive(*node)) continue;
    for (Block* inner : node->blocks) narrow(*inner, liveness);
    for (Tensor& input : node->inputs) narrow(input);
    for (Tensor& output : node->outputs) narrow(output);
    for (Attribute& attribute : node->attributes) {
      const auto* code = std::get_if<int64_t>(&attribute.content);
      const bool isType = attribute.name == "to" || attribute.name == "dtype";
      if (isType && *code == onnxCode(DType::Float64)) attribute = {attribute.name, DType::Float32};
    }
  }
  for (Tensor& output : block.outputs) narrow(output);
}

void refuseIfFloat64(const Port& port, const char* role) {
  requireAs(RefusalKind::Target, port.tensor.dtype() != DType::Float64,
            builder().settings().target.title, " has no float64, which the ", role, " '", port.name,
            "' is; make it a float32 tensor");
}

}  // namespace

void narrowFloat64(Draft& graph) {
  if (!hasFault(Fault::Float64InFloat32)) return;
  const bool readsFloat64 = !hasFault(Fault::NoFloat64);
  for (const Port& input : graph.interface.inputs) {
    const bool isNumber = input.tensor.hasRank() && input.tensor.rank() == 0;
    if (!readsFloat64 || !isNumber) refuseIfFloat64(input, "input");
  }
  if (readsFloat64) return;
  for (const Port& output : graph.interface.outputs) refuseIfFloat64(output, "output");
  narrow(*graph.main, Liveness(graph.interface));
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (node.type == "Cast" && node.inputs[0].dtype() == node.outputs[0].dtype())
      rewriter.replaceOutput(0, node.inputs[0]);
  });
}

}  // namespace jit2onnx
