#include "passes/program/ranks.h"

#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/graph.h"
#include "symbolic/ir/onnx_operators.h"

namespace jit2onnx {
namespace {

constexpr size_t kMostRanks = 6;

template <typename Combine>
RankSet combined(const RankSet& a, const RankSet& b, Combine combine) {
  if (!a || !b) return std::nullopt;
  std::set<int64_t> ranks;
  for (const int64_t left : *a) {
    for (const int64_t right : *b) ranks.insert(std::max<int64_t>(combine(left, right), 0));
  }
  return ranks;
}

}  // namespace

RankSet unite(RankSet a, const RankSet& b) {
  if (!a || !b) return std::nullopt;
  a->insert(b->begin(), b->end());
  return a->size() <= kMostRanks ? a : std::nullopt;
}

RankSet Ranks::of(Tensor x) {
  if (x.hasRank()) return std::set{x.rank()};
  if (!known_.contains(&x.info())) record(x, inferred(x));
  return known_[&x.info()];
}

RankSet Ranks::inferred(Tensor x) {
  const Node* node = x.info().producer;
  if (node == nullptr) return std::nullopt;
  const auto resultOf = [&](size_t side) {
    return of(node->blocks[side]->outputs[x.info().position]);
  };
  if (node->type == "If") return unite(resultOf(0), resultOf(1));
  if (node->type == "Slice") return of(node->inputs[0]);
  if (node->type == "Gather") {
    return combined(of(node->inputs[0]), of(node->inputs[1]),
                    [](int64_t a, int64_t b) { return a + b - 1; });
  }
  if (node->type == "Squeeze" || node->type == "Unsqueeze") {
    const Tensor input = node->inputs[0];
    const auto* axes = node->find<Ints>("axes");
    std::set<int64_t> counts;
    if (axes != nullptr || node->inputs.size() > 1) {
      counts = {axes != nullptr ? std::ssize(*axes) : node->inputs[1].numel().value()};
    } else if (input.hasRank()) {
      const auto mayBeOne = [](Size size) { return !provablyDiffer(size, 1); };
      const Ints range = axisRange(std::ranges::count(input.shape(), 1),
                                   std::ranges::count_if(input.shape(), mayBeOne) + 1);
      counts = {range.begin(), range.end()};
    } else {
      return std::nullopt;
    }
    return node->type == "Squeeze" ? combined(of(input), counts, std::minus())
                                   : combined(of(input), counts, std::plus());
  }
  if (!keepsRank(node->type)) return std::nullopt;
  RankSet ranks = std::set<int64_t>{0};
  for (const Tensor& input : node->inputs) {
    if (input)
      ranks = combined(ranks, of(input), [](int64_t a, int64_t b) { return std::max(a, b); });
  }
  return ranks;
}

Tensor assumeRank(Tensor x, int64_t rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis)
    shape.push_back(max(toSize(select(shapeOf(x), 0, axis)), 0));
  return reshape(x, shape);
}

}  // namespace jit2onnx
