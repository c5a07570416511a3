#pragma once

#include <functional>
#include <string_view>

namespace at {
class Tensor;
}

namespace jit2onnx {

using Sink = std::function<void(std::string_view)>;

/// Passes on a tensor's elements in row-major order.
void writeTensor(const at::Tensor& tensor, const Sink& sink);

}  // namespace jit2onnx
