#include "symbolic/emit/nan.h"

#include "symbolic/emit/builder.h"

namespace jit2onnx {

bool assumesNoNaN() { return builder().settings().assumesNoNaN; }

bool mayHoldNaN(Tensor x) { return isFloating(x.dtype()) && !assumesNoNaN(); }

}  // namespace jit2onnx
