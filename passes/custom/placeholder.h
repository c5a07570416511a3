#pragma once

#include <ATen/core/Tensor.h>

#include "passes/program/handles.h"

namespace jit2onnx {

/// What the placeholders of one run of a kernel have been asked.
struct Questions {
  /// The first that had no answer. It is kept here, as the kernel may catch what was thrown.
  std::string unanswered;
  /// A placeholder that was said not to be contiguous because that is not known. The answer is
  /// harmless only if the kernel's next call is `contiguous()` on it.
  const c10::TensorImpl* presumedStrided = nullptr;
  /// After the run, the graph that the placeholders point into may be gone.
  bool isOver = false;
};

/// A LibTorch tensor with no data that stands for `reference`, a TensorRef.
at::Tensor makePlaceholder(Value reference, std::shared_ptr<Questions> questions);
/// The TensorRef that `tensor` stands for in this run, or null if it is a real tensor.
const Value* referenceOf(const at::Tensor& tensor, const Questions& questions);

}  // namespace jit2onnx
