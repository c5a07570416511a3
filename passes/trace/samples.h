#pragma once

#include <ATen/core/Tensor.h>

#include "jit2onnx/errors.h"
#include "jit2onnx/options.h"
#include "passes/trace/probes.h"

namespace jit2onnx::tracing {

/// Kinds of random data, between which a test on the data is likely to come out differently.
enum class Data : uint8_t { Plain, Mixed, High, Low };

/// Sizes at which the user wants free axes traced, by name.
using RequestedSizes = std::map<std::string, std::vector<int64_t>>;

/// The free axes, in order. Throws UsageError for inputs and sizes that cannot be traced.
std::vector<FreeAxis> freeAxesOf(const std::vector<InputSpec>& specs,
                                 const RequestedSizes& requested);

/// The same arguments give the same tensors, and LibTorch's own generator is not drawn from.
std::vector<at::Tensor> sampleInputs(const std::vector<InputSpec>& specs, const Sizes& sizes,
                                     Data data);

}  // namespace jit2onnx::tracing
