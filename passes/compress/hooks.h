#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace jit2onnx {

/// The int64 input of a probe, which picks the one layer that is compressed.
inline constexpr auto kProbedLayerInput = "jit2onnx_probed_layer";

struct CompressionHooks {
  /// Called as the weights are examined, with the bytes done and the bytes in all.
  std::function<void(int64_t, int64_t)> progress = nullptr;
  /// If set, the graph becomes a probe: it holds each layer both as it is and compressed. This
  /// receives the paths that exclude the layers, in the order in which the input numbers them.
  std::vector<std::string>* probedLayers = nullptr;
};

}  // namespace jit2onnx
