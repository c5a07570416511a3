#pragma once

#include <unordered_map>
#include <unordered_set>

#include "passes/compress/compression.h"
#include "symbolic/ir/liveness.h"

namespace jit2onnx {

/// Decides, with no data, which float32 nodes and weights may be in a half type.
///
/// Half precision starts at a layer, and spreads through the operators that keep a value about as
/// large as it is. Whatever else is computed stays in float32 until it reaches the next layer.
class HalfPlan {
 public:
  HalfPlan(const Draft& graph, Compression& compression);

  DType dtype() const { return dtype_; }
  bool runsInHalf(const Node& node) const { return inHalf_.contains(&node); }
  /// Whether a node needs all the digits of this constant, or of another form of its weight.
  bool needsWhole(Tensor constant) const;
  /// Whether the half type holds its largest element, with the usual number of digits.
  bool fits(Tensor constant);

 private:
  /// What is known of a value's elements, from the best case to the worst.
  enum class Reach : uint8_t {
    Unit,    // At most 1.
    Modest,  // An ordinary activation.
    Wide,    // A layer may round it, but what is added to it or taken from it needs its digits.
    Huge,    // It may be out of range: a sum of squares, a position, a mask's minimum.
  };
  struct Fact {
    Reach reach = Reach::Unit;
    /// Whether it comes from a layer in the half type, and so has been rounded already.
    bool isRounded = false;

    void join(const Fact& other);
  };

  void findExactNodes(const Draft& graph);
  void planBlock(const Block& block);
  void planControl(const Node& node);
  Fact planLayer(const Node& node);
  Fact planOperator(const Node& node);
  Reach reachAfter(const Node& node, Reach given);
  void noteWholeConstants(const Node& node, bool isLayer);
  Fact factOf(Tensor x);
  Reach reachOf(Tensor constant, bool isWeight);

  Compression& compression_;
  DType dtype_;
  Liveness liveness_;
  std::unordered_map<const TensorInfo*, Fact> facts_;
  /// Those that compute an angle, a coordinate or an index.
  std::unordered_set<const Node*> exact_;
  std::unordered_set<const Node*> inHalf_;
  std::unordered_set<const TensorInfo*> whole_;
};

}  // namespace jit2onnx
