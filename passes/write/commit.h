#pragma once

#include "jit2onnx/passes.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {

/// Where a node lists the positions of the optional inputs that it leaves out.
inline c10::Symbol absentInputs() { return c10::Symbol::attr("absent_inputs"); }

/// A weight that the walk took for a run-time tensor.
struct HiddenWeight {
  Tensor tensor;
  Weight weight;
};

/// Replaces all that is in `graph` by the live part of the draft, as `onnx::` nodes. `fourBits` are
/// int8 weights to be stored as int4. Their values keep a byte for each element, as PyTorch's do.
Lowering commit(const Draft& draft, const std::vector<HiddenWeight>& hidden,
                const Tensors& fourBits, torch::jit::Graph& graph);

}  // namespace jit2onnx
