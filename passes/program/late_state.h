#pragma once

#include <functional>

#include "passes/program/pattern.h"

namespace jit2onnx {

/// Module state that is either a placeholder, such as `zeros(0)`, or a tensor of another rank. An
/// input of an ONNX model has one rank, so it passes between calls as that tensor and a flag.
class LateState {
 public:
  static std::optional<LateState> of(const Pattern& pattern, const Boundary& boundary,
                                     bool mayBeAbsent);

  Tensors takeApart(Tensor state) const;
  /// `makePart` is given each part's type, and what follows the state's name in its own.
  Tensor putTogether(const std::function<Tensor(const TensorType&, const char*)>& makePart) const;

 private:
  LateState(DType dtype, TensorType::Dims placeholder, TensorType::Dims real)
      : dtype_(dtype), placeholder_(std::move(placeholder)), real_(std::move(real)) {}

  DType dtype_;
  TensorType::Dims placeholder_;
  TensorType::Dims real_;
};

}  // namespace jit2onnx
