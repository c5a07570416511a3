#include "passes/optimize/repeated_weights.h"

#include <unordered_map>

#include "symbolic/ir/constant.h"
#include "symbolic/ir/draft.h"
#include "symbolic/ir/liveness.h"

namespace jit2onnx {

void unfoldRepeatedWeights(Draft& graph) {
  Tensors pending = Liveness(graph.interface).constants();
  std::unordered_map<const TensorInfo*, int64_t> storedBytes;
  for (const Tensor& x : pending) {
    if (byteCount(x) > kSmallConstantBytes) storedBytes[&sourceOf(x).info()] += byteCount(x);
  }
  while (!pending.empty()) {
    const Tensor x = pending.back();
    pending.pop_back();
    const Tensor source = sourceOf(x);
    TensorInfo& info = x.info();
    if (info.unfolded || info.producer == nullptr ||
        storedBytes[&source.info()] <= byteCount(source) * 3 / 2) {
      continue;
    }
    info.unfolded = true;
    pending.insert(pending.end(), info.producer->inputs.begin(), info.producer->inputs.end());
  }
}

}  // namespace jit2onnx
