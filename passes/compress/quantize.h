#pragma once

#include <map>
#include <set>

#include "passes/compress/compression.h"
#include "passes/compress/layers.h"

namespace jit2onnx {

/// Writes layers on integer weights. A matrix that several layers share is stored once.
class Quantizer {
 public:
  /// Refuses an opset that cannot hold the result.
  Quantizer(const Draft& graph, Compression& compression);

  bool takes(const Node& node) const { return taken_.contains(&node); }
  /// The results of a node that it takes.
  Tensors emit(const Node& node);

 private:
  bool suits(const Node& node, const Layer& layer);
  bool isDynamic() const { return compression_.options().quantize == Quantize::Int8Dynamic; }
  Rounding roundingOf(Tensor matrix, int64_t axis, bool allowsFourBits) const;
  Rounded roundedOnce(Tensor matrix, int64_t axis, const Rounding& how);
  Rounded columnsOf(const Node& linear);
  Tensor linear(const Node& node);
  Tensor embedding(const Node& node);
  Tensor storedAsIntegers(const Node& node, Tensor weight);

  Compression& compression_;
  std::set<const Node*> taken_;
  /// The matrices that an embedding reads by rows, and those that a product sums along the rows of.
  std::set<const TensorInfo*> tables_;
  std::set<const TensorInfo*> projections_;
  std::map<std::tuple<const TensorInfo*, int64_t, int64_t, int>, Rounded> rounded_;
};

void quantizeWeights(Draft& graph, Compression& compression);

}  // namespace jit2onnx
