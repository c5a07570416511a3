#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Block;

/// The ranks that a tensor may have, each with the sizes that are then fixed. Nothing if there is
/// no short list of them.
using RankSet = std::optional<std::map<int64_t, TensorType::Dims>>;

RankSet unite(RankSet a, const RankSet& b);
/// Whether these are the sizes of a tensor such as `zeros(0)`, which stands for one yet to come.
bool isPlaceholder(const TensorType::Dims& dims);

/// Remembers which ranks met at each join. An operator whose rule needs a rank can then be lowered
/// once for each.
class Ranks {
 public:
  void record(Tensor joined, RankSet ranks) { known_[&joined.info()] = std::move(ranks); }
  /// In the block that nodes are going into.
  RankSet of(Tensor x);
  /// Notes what follows for that block from `condition` being `holds` there: under `if len(x)`, `x`
  /// is no placeholder.
  void assume(Tensor condition, bool holds);

 private:
  RankSet anywhere(Tensor x);
  RankSet inferred(Tensor x);

  std::unordered_map<const TensorInfo*, RankSet> known_;
  std::set<std::pair<const Block*, const TensorInfo*>> withoutPlaceholder_;
};

/// `x`, on a path where it has that rank and those sizes.
Tensor assumeRank(Tensor x, const TensorType::Dims& dims);

}  // namespace jit2onnx
