#include "passes/program/ranks.h"

#include <functional>
#include <ranges>

#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/onnx_operators.h"

namespace jit2onnx {
namespace {

constexpr size_t kMostRanks = 6;

using Dims = TensorType::Dims;

RankSet withFreeSizes(const Ints& ranks) {
  RankSet all(std::in_place);
  for (const int64_t rank : ranks) all->emplace(rank, Dims(rank));
  return all;
}

template <typename Combine>
RankSet combined(const RankSet& a, const RankSet& b, Combine combine) {
  if (!a || !b) return std::nullopt;
  Ints ranks;
  for (const auto& left : *a) {
    for (const auto& right : *b)
      ranks.push_back(std::max<int64_t>(combine(left.first, right.first), 0));
  }
  return withFreeSizes(ranks);
}

/// The value of a simple question about a tensor's sizes, given those. Nothing if it is no such.
std::optional<Ints> evaluated(Tensor x, const std::function<std::optional<Ints>(Tensor)>& sizesOf,
                              int depth) {
  constexpr int kDeepest = 8;
  if (!x || !x.hasRank() || (x.dtype() != DType::Int64 && x.dtype() != DType::Bool))
    return std::nullopt;
  if (x.isConstant()) return x.rank() == 0 ? std::optional(knownIntegers(x)) : std::nullopt;
  const Node* node = x.info().producer;
  if (node == nullptr || !node->blocks.empty() || depth > kDeepest) return std::nullopt;
  const std::string& type = node->type;
  if (type == "Shape" && node->attributes.empty() && !node->inputs[0].hasRank())
    return sizesOf(node->inputs[0]);
  if (type == "Size" && sizesOf(node->inputs[0])) return Ints{0};
  if (x.rank() > 0 || node->inputs.empty()) return std::nullopt;
  const std::optional<Ints> first = evaluated(node->inputs[0], sizesOf, depth + 1);
  if (!first || first->empty()) return std::nullopt;
  const int64_t a = first->at(0);
  if (type == "Where") return evaluated(node->inputs[a != 0 ? 1 : 2], sizesOf, depth + 1);
  if (type == "Not") return Ints{a == 0 ? 1 : 0};
  if (type == "Cast") return Ints{x.dtype() == DType::Bool && a != 0 ? 1 : a};
  const std::optional<Ints> second =
      node->inputs.size() == 2 ? evaluated(node->inputs[1], sizesOf, depth + 1) : std::nullopt;
  if (!second || second->size() != 1) return std::nullopt;
  const int64_t b = second->at(0);
  if (type == "Gather" && b >= 0 && b < std::ssize(*first)) return Ints{first->at(b)};
  if (type == "Max") return Ints{std::max(a, b)};
  if (type == "Equal") return Ints{a == b ? 1 : 0};
  if (type == "Less") return Ints{a < b ? 1 : 0};
  if (type == "Greater") return Ints{a > b ? 1 : 0};
  return std::nullopt;
}

}  // namespace

RankSet unite(RankSet a, const RankSet& b) {
  if (!a || !b) return std::nullopt;
  for (const auto& [rank, dims] : *b) {
    Dims& common = a->try_emplace(rank, dims).first->second;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (common[axis] != dims[axis]) common[axis].reset();
    }
  }
  return a->size() <= kMostRanks ? a : std::nullopt;
}

bool isPlaceholder(const Dims& dims) {
  return std::ranges::count(dims, std::optional<Size>()) == 0 &&
         std::ranges::count(dims, std::optional<Size>(0)) > 0;
}

RankSet Ranks::anywhere(Tensor x) {
  if (x.hasRank()) {
    Dims fixed;
    for (const Size& size : x.shape())
      fixed.push_back(size.known() ? std::optional(size) : std::nullopt);
    return RankSet::value_type{{x.rank(), fixed}};
  }
  if (!known_.contains(&x.info())) record(x, inferred(x));
  return known_[&x.info()];
}

RankSet Ranks::of(Tensor x) {
  RankSet ranks = anywhere(x);
  if (!ranks || x.hasRank()) return ranks;
  for (const Block* block = &draft().block(); block != nullptr; block = block->parent) {
    if (withoutPlaceholder_.contains({block, &x.info()}))
      std::erase_if(*ranks, [](const auto& entry) { return isPlaceholder(entry.second); });
  }
  return ranks;
}

void Ranks::assume(Tensor condition, bool holds) {
  Tensor asked;
  const auto placeholderOf = [&](Tensor x) -> std::optional<Ints> {
    const RankSet ranks = x.hasRank() || (asked && !asked.is(x)) ? std::nullopt : anywhere(x);
    if (!ranks || ranks->size() < 2) return std::nullopt;
    auto placeholders = *ranks | std::views::values | std::views::filter(isPlaceholder);
    if (std::ranges::distance(placeholders) != 1) return std::nullopt;
    asked = x;
    Ints sizes;
    for (const std::optional<Size>& size : placeholders.front()) sizes.push_back(size->value());
    return sizes;
  };
  const std::optional<Ints> answer = evaluated(condition, placeholderOf, 0);
  if (asked && answer && (answer->at(0) != 0) != holds)
    withoutPlaceholder_.emplace(&draft().block(), &asked.info());
}

RankSet Ranks::inferred(Tensor x) {
  const Node* node = x.info().producer;
  if (node == nullptr) return std::nullopt;
  const auto resultOf = [&](size_t side) {
    return anywhere(node->blocks[side]->outputs[x.info().position]);
  };
  if (node->type == "If") return unite(resultOf(0), resultOf(1));
  if (node->type == "Slice")
    return combined(anywhere(node->inputs[0]), withFreeSizes({0}), std::plus());
  if (node->type == "Gather") {
    return combined(anywhere(node->inputs[0]), anywhere(node->inputs[1]),
                    [](int64_t a, int64_t b) { return a + b - 1; });
  }
  if (node->type == "Squeeze" || node->type == "Unsqueeze") {
    const Tensor input = node->inputs[0];
    const auto* axes = node->find<Ints>("axes");
    Ints counts;
    if (axes != nullptr || node->inputs.size() > 1) {
      counts = {axes != nullptr ? std::ssize(*axes) : node->inputs[1].numel().value()};
    } else if (input.hasRank()) {
      const auto mayBeOne = [](Size size) { return !provablyDiffer(size, 1); };
      counts = axisRange(std::ranges::count(input.shape(), 1),
                         std::ranges::count_if(input.shape(), mayBeOne) + 1);
    } else {
      return std::nullopt;
    }
    return node->type == "Squeeze" ? combined(anywhere(input), withFreeSizes(counts), std::minus())
                                   : combined(anywhere(input), withFreeSizes(counts), std::plus());
  }
  if (!keepsRank(node->type)) return std::nullopt;
  RankSet ranks = withFreeSizes({0});
  for (const Tensor& input : node->inputs) {
    if (input)
      ranks = combined(ranks, anywhere(input), [](int64_t a, int64_t b) { return std::max(a, b); });
  }
  return ranks;
}

Tensor assumeRank(Tensor x, const Dims& dims) {
  Shape shape;
  for (const std::optional<Size>& size : dims)
    shape.push_back(size ? *size : max(toSize(select(shapeOf(x), 0, shape.size())), 0));
  if (isPlaceholder(dims)) return full(shape, 0, x.dtype());
  return reshape(x, shape);
}

}  // namespace jit2onnx
