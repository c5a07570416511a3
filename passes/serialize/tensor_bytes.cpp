#include "passes/serialize/tensor_bytes.h"

#include <ATen/core/Tensor.h>

namespace jit2onnx {

void writeTensor(const at::Tensor& tensor, const Sink& sink) {
  if (tensor.numel() == 0) return;
  const at::Tensor dense = tensor.resolve_neg().contiguous();
  sink({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

}  // namespace jit2onnx
