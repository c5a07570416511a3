#pragma once

#include <onnx/onnx_pb.h>

#include "jit2onnx/passes.h"

namespace jit2onnx {

/// A weight whose data is still to be written.
struct PendingWeight {
  ::onnx::TensorProto header;
  const Weight* weight;
  int64_t bytes;
};

struct ModelOutline {
  ::onnx::ModelProto model;  // All but the weights.
  std::vector<PendingWeight> weights;
};

/// A weight may be int4, which no other value is.
int onnxCodeOfWeight(c10::ScalarType dtype);

/// Throws UsageError if the graph is not a lowered one that fits `lowering`.
ModelOutline outlineOf(const torch::jit::Graph& graph, const Lowering& lowering);

}  // namespace jit2onnx
