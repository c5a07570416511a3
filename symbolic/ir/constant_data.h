#pragma once

// The side of constants that needs ATen. Rules need only constant.h.

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Constant {
  /// A large derived constant is computed on each call and never kept, so memory stays flat.
  std::function<at::Tensor()> compute;
  /// The `state_dict` name of the weight that this is, or is derived from. Empty for a literal.
  std::string weightName = {};
  /// For a derived constant, the largest of the stored tensors that it is computed from.
  Tensor source = {};
  bool wrappedNumber = false;
  /// How many operators one call of `compute` runs.
  int steps = 0;
};

/// Takes the tensor without copying it. Small unnamed constants with equal content are shared.
Tensor constant(const at::Tensor& value, const std::string& weightName = {});

/// The content of a constant. It may share memory with a weight, so it must not be written to.
at::Tensor knownValue(Tensor x);

inline c10::ScalarType toTorch(DType dtype) { return static_cast<c10::ScalarType>(dtype); }
inline DType fromTorch(c10::ScalarType type) { return fromTorchCode(static_cast<int64_t>(type)); }

}  // namespace jit2onnx
