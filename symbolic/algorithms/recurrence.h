#pragma once

// What recurrent operators share, whether their weights are floats or quantized.

#include <functional>

#include "symbolic/registry/call.h"

namespace jit2onnx {

enum class RecurrentCell : uint8_t { Lstm, Gru, Tanh, Relu };

/// How a PackedSequence's rows lie in a padded [steps, batch, ...] tensor. Longer sequences are
/// first.
struct Packing {
  Tensor lengths;
  Tensor batchSizes;
  Size steps;

  static Packing ofLengths(Tensor lengths);
  static Packing ofBatchSizes(Tensor sizes, std::optional<Size> batch = std::nullopt);

  Tensor pack(Tensor padded) const;
  Tensor unpack(Tensor rows, const Scalar& filler) const;
};

/// The linear maps of one direction of one layer. The projection may be empty. The maps see zeros
/// in place of the sequences that have ended, since dynamic quantization looks at the whole batch.
struct Direction {
  std::function<Tensor(Tensor)> input;
  std::function<Tensor(Tensor)> hidden;
  Tensor projection = {};
};

struct LayerInput {
  Tensor x;        // [T, N, features].
  Tensor lengths;  // Empty unless the sequences are packed.
  Tensors state;   // h, or h and c, each [directions, N, H].
};
/// What one layer gives: its output [T, N, directions * H], then each state [directions, N, H].
using LayerResult = Tensors;

/// One layer, as a Loop over time.
LayerResult loopedLayer(RecurrentCell cell, const LayerInput& in,
                        const std::vector<Direction>& directions);

/// Serves `aten::lstm_cell` and its kin.
Value applyCell(Call& call, RecurrentCell cell, const Direction& maps);
/// Serves `aten::lstm` and its kin. `layer` runs `count` directions, from the `first` of all
/// layers' on.
Value applyLayers(
    Call& call, RecurrentCell cell,
    const std::function<LayerResult(const LayerInput&, int64_t first, int64_t count)>& layer);

}  // namespace jit2onnx
