#include "passes/legalize/collected_lists.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

void refuseUnless(bool isCollected) {
  requireAs(RefusalKind::Target, isCollected, builder().settings().target.title,
            " runs a list of run-time length only if it starts empty, one loop appends to it once "
            "on each trip, and it is then stacked once");
}

Tensor original(Tensor list) {
  while (const Node* copy = producerIf(list, "Identity")) list = copy->inputs[0];
  return list;
}

/// Whether that input of a Loop starts empty, and grows by one element on each trip.
bool collects(const Node& loop, size_t input) {
  const Block& body = *loop.blocks[0];
  const Node* append = producerIf(original(body.outputs.at(input - 1)), "SequenceInsert");
  return producerIf(original(loop.inputs[input]), "SequenceEmpty") != nullptr &&
         append != nullptr && original(append->inputs[0]).is(body.inputs[input]);
}

Tensor lengthByTrips(Tensor list) {
  int64_t appended = 0;
  for (list = original(list); producerIf(list, "SequenceInsert") != nullptr; ++appended)
    list = original(list.info().producer->inputs[0]);
  const Block& body = *list.info().block;
  refuseUnless(list.info().producer == nullptr && body.owner != nullptr &&
               collects(*body.owner, list.info().position));
  return body.inputs[0] + appended;
}

}  // namespace

void keepOnlyCollectedLists(Draft& graph) {
  if (!hasFault(Fault::SequencesOnlyCollect)) return;
  for (const std::vector<Port>* ports : {&graph.interface.inputs, &graph.interface.outputs}) {
    for (const Port& port : *ports) refuseUnless(!port.tensor.isSequence());
  }
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (node.type == "Identity" && node.inputs[0].isSequence())
      rewriter.replaceOutput(0, node.inputs[0]);
    if (node.type == "SequenceLength") rewriter.replaceOutput(0, lengthByTrips(node.inputs[0]));
    if (node.type != "ConcatFromSequence") return;
    const Tensor list = node.inputs[0];
    const Node* loop = producerIf(list, "Loop");
    refuseUnless(loop != nullptr && collects(*loop, list.info().position + kLoopLimits) &&
                 rewriter.isUsedOnce(list));
  });
}

}  // namespace jit2onnx
