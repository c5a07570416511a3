// Branches, loops and lists that a runtime cannot run. They can only be refused.

#include "passes/legalize/expansions/remedy.h"

namespace jit2onnx {
namespace {

Tensors refuseTwoRanks(const Candidate& node) {
  for (size_t i = 0; i < node.blocks[0]->outputs.size(); ++i) {
    const Tensor first = node.blocks[0]->outputs[i];
    const Tensor second = node.blocks[1]->outputs.at(i);
    requireOfTarget(!first.isSequence(), " cannot pass a list of run-time length through a branch");
    requireOfTarget(first.hasRank() && second.hasRank() && first.rank() == second.rank(),
                    " needs both sides of a branch to give tensors of one rank");
  }
  return {};
}

Tensors refuseChangingShapes(const Candidate& node) {
  const Block& body = *node.blocks[0];
  for (size_t i = kLoopLimits; i < body.inputs.size(); ++i) {
    const Tensor before = body.inputs[i];
    const Tensor after = body.outputs.at(i - 1);
    requireOfTarget(before.hasRank() && after.hasRank() && before.shape() == after.shape(),
                    " needs the tensors that a loop changes to keep their shapes");
  }
  return {};
}

Tensors refuseLoop(const Candidate& /*node*/) {
  requireOfTarget(false,
                  " computes a Loop wrongly, so the number of trips must be small and known");
  return {};
}

Tensors refuseInsertion(const Candidate& node) {
  requireOfTarget(!node.hasInput(2), " can only append to a list of run-time length");
  return {};
}

/// Stacking needs equal shapes in PyTorch too.
Tensors refuseUnevenPieces(const Candidate& node) {
  const std::optional<TensorType::Dims>& dims = node.inputs[0].type().dims;
  requireOfTarget(node.integer("new_axis", 0) == 1 || (dims && dims->at(node.integer("axis", 0))),
                  " joins a list of run-time length only if its tensors have one shape");
  return {};
}

}  // namespace

std::span<const Remedy> remediesForBlocks() {
  static constexpr auto kRemedies = std::to_array<Remedy>({
      {Fault::BranchesNeedOneRank, "If", refuseTwoRanks},
      {Fault::LoopStateKeepsShape, "Loop", refuseChangingShapes},
      {Fault::UnsoundLoops, "Loop", refuseLoop},
      {Fault::SequencesOnlyCollect, "SequenceInsert", refuseInsertion},
      {Fault::SequencesOnlyCollect, "ConcatFromSequence", refuseUnevenPieces},
  });
  return kRemedies;
}

}  // namespace jit2onnx
