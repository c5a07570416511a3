#pragma once

#include <c10/core/SymInt.h>

#include "passes/custom/questions.h"
#include "symbolic/emit/scalar.h"

namespace jit2onnx {

/// A SymInt that stands for `size`. A kernel may compute with it and pass it on, but not branch on
/// it or make it a plain number.
c10::SymInt placeholderFor(Size size, std::shared_ptr<Questions> questions);
Size sizeOf(const c10::SymInt& number);

}  // namespace jit2onnx
