#pragma once

#include <string_view>

#include "symbolic/ir/tensor.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

/// For a size that PyTorch checks and ONNX's inference does not, so that the file would fail only
/// when it is run. `what` is a plural, such as "channels".
inline void expectSize(Tensor x, int64_t axis, Size wanted, std::string_view what) {
  const Size size = x.size(axis);
  if (size.known() && wanted.known() && size != wanted) {
    throw ModelRaises(message("its number of ", what, " is ", wanted, ", but it is given ", size,
                              " in a tensor of shape ", x.shape()));
  }
}

}  // namespace jit2onnx
