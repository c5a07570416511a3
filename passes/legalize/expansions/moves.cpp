// Operators that move, pick or order elements, in forms that a runtime lacks or gets wrong.

#include "passes/legalize/expansions/remedy.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/slicing.h"

namespace jit2onnx {
namespace {

Tensors refuseLongTopK(const Candidate& node) {
  constexpr int64_t kTooMany = 3840;
  const Size count = node.shape().at(node.integer("axis", 0));
  requireOfTarget(!provablyAtMost(kTooMany, count), " sorts fewer than ", kTooMany,
                  " elements, and this needs ", count);
  return {};
}

Tensors scatterIntoLonger(const Candidate& node) {
  const int64_t axis = node.integer("axis", 0);
  const Size length = node.inputs[0].size(axis);
  const Size count = node.inputs[1].size(axis);
  if (provablyAtMost(count, length)) return {};
  const Tensor longer = padAxis(node.inputs[0], axis, 0, max(count - length, 0));
  const std::vector types = {longer.type()};
  const Candidate padded = {node, types};
  const Tensor index = wrapIndices(node.inputs[1], length);
  return {narrow(padded.unchanged({longer, index, node.inputs[2]})[0], axis, 0, length)};
}

}  // namespace

std::span<const Remedy> remediesForMoves() {
  static constexpr auto kRemedies = std::to_array<Remedy>({
      {Fault::ShortTopK, "TopK", refuseLongTopK},
      {Fault::ScatterOfFewIndices, "Scatter ScatterElements", scatterIntoLonger},
  });
  return kRemedies;
}

}  // namespace jit2onnx
