#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// The ranks that a tensor may have, or nothing if there is no short list of them.
using RankSet = std::optional<std::set<int64_t>>;

RankSet unite(RankSet a, const RankSet& b);

/// Remembers which ranks met at each join. An operator whose rule needs a rank can then be lowered
/// once for each.
class Ranks {
 public:
  void record(Tensor joined, RankSet ranks) { known_[&joined.info()] = std::move(ranks); }
  RankSet of(Tensor x);

 private:
  RankSet inferred(Tensor x);

  std::unordered_map<const TensorInfo*, RankSet> known_;
};

/// `x`, on a path where it has that rank.
Tensor assumeRank(Tensor x, int64_t rank);

}  // namespace jit2onnx
