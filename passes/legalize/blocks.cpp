#include "passes/legalize/blocks.h"

#include "symbolic/emit/op.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

void refuseIllegalBlocks(Draft& graph) {
  // Protobuf reads messages 100 deep, and each subgraph takes three levels.
  constexpr int kDeepestSubgraph = 30;
  const Liveness liveness(graph.interface);
  forEachLiveNode(*graph.main, liveness, [&](const Node& node) {
    if (node.blocks.empty()) return;
    requireAs(RefusalKind::Limit, node.blocks[0]->depth - graph.main->depth <= kDeepestSubgraph,
              "run-time branches and loops are nested more than ", kDeepestSubgraph,
              " deep, which ONNX readers cannot parse; flatten them");
    for (size_t i = 0; node.type == "If" && i < node.outputs.size(); ++i) {
      const Tensor first = node.blocks[0]->outputs[i];
      const bool same = first.hasRank() && first.type() == node.blocks[1]->outputs[i].type();
      if (liveness.isLive(node.outputs[i]) && !same)
        needOpset(11, "a branch whose sides may differ in shape");
    }
  });
}

}  // namespace jit2onnx
