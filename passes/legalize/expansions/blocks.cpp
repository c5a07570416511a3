// Branches, loops and lists that a runtime cannot run. These are refused, or mended in place.

#include "passes/legalize/expansions/remedy.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/liveness.h"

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
    if (before.isSequence()) continue;
    requireOfTarget(before.hasRank() && after.hasRank() && before.shape() == after.shape(),
                    " needs the tensors that a loop changes to keep their shapes");
  }
  return {};
}

Tensors refuseImagesInBranches(const Candidate& node) {
  const auto isSafe = [](Tensor x) {
    return !x || (x.hasRank() && x.rank() < 3 && x.numel() != 0);
  };
  for (const Block* side : node.blocks) {
    const bool isSound =
        std::ranges::all_of(side->outputs, isSafe) &&
        std::ranges::all_of(side->nodes, [&](const Node* inner) {
          return inner->type == "Shape" || std::ranges::all_of(inner->inputs, isSafe);
        });
    requireOfTarget(isSound,
                    " computes a branch wrongly if it holds a tensor that is empty or has "
                    "three axes or more; fix the sizes that decide it, or use torch.where");
  }
  return {};
}

void refuseIfEmpty(Tensor x) {
  requireOfTarget(!x || x.isSequence() || (x.hasRank() && x.numel() != 0),
                  " cannot pass a tensor through a branch or loop if it may be empty or unset, as "
                  "after an early return, or if its rank is unknown");
}

/// A new node each time, which op() would fold or share.
Tensor ownCopyOf(Tensor x) {
  Node& copy = draft().append({x.dtype() == DType::Bool ? "And" : "Max", {x, x}});
  return draft().addOutput(copy, x.type());
}

/// `next`, made to depend on the value that it replaces.
Tensor dependingOn(Tensor previous, Tensor next, Tensor trip) {
  Liveness read;
  read.mark(next);
  if (read.isLive(previous)) return next;
  return where(op("Less", {trip, constant(0, DType::Int64)}), previous, next);
}

Tensors separateResults(const Candidate& node) {
  const bool isLoop = node.type == "Loop";
  std::ranges::for_each(node.inputs, refuseIfEmpty);
  for (Block* block : node.blocks) {
    const Draft::Within within(*block);
    for (size_t i = isLoop ? 1 : 0; i < block->outputs.size(); ++i) {
      Tensor& result = block->outputs[i];
      if (result.isSequence()) continue;
      refuseIfEmpty(result);
      const bool isNested = block->parent->parent->parent != nullptr;
      requireOfTarget(isLoop || !isNested || block->outputs.size() == 1 || !result.isConstant(),
                      " fails on a branch inside another that gives constants, as an early return "
                      "or a break does");
      if (result.dtype() != DType::Bool) needOpset(12, "a branch or loop in this runtime");
      result =
          ownCopyOf(isLoop ? dependingOn(block->inputs[i + 1], result, block->inputs[0]) : result);
    }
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
  const auto isEven = [&] {
    return dims && dims->at(wrapAxis(node.integer("axis", 0), std::ssize(*dims)));
  };
  requireOfTarget(node.integer("new_axis", 0) == 1 || isEven(),
                  " joins a list of run-time length only if its tensors have one shape");
  return {};
}

}  // namespace

std::span<const Remedy> remediesForBlocks() {
  static constexpr auto kRemedies = std::to_array<Remedy>({
      {Fault::BranchesNeedOneRank, "If", refuseTwoRanks},
      {Fault::LoopStateKeepsShape, "Loop", refuseChangingShapes},
      {Fault::BranchesGarbleImages, "If", refuseImagesInBranches},
      {Fault::BlockResultsMerge, "If Loop", separateResults},
      {Fault::UnsoundLoops, "Loop", refuseLoop},
      {Fault::SequencesOnlyCollect, "SequenceInsert", refuseInsertion},
      {Fault::SequencesOnlyCollect, "ConcatFromSequence", refuseUnevenPieces},
  });
  return kRemedies;
}

}  // namespace jit2onnx
