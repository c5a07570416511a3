#include "symbolic/build/moments.h"

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/reduce.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/op.h"

namespace jit2onnx {

Tensor rootMeanSquare(Tensor x, const Ints& axes, const Scalar& epsilon) {
  // ONNX Runtime fuses a norm that squares with Pow. It then replaces any epsilon that is not a
  // float32 constant by its own default.
  const bool mayFuse = x.dtype() == DType::Float32 && epsilon.known();
  const Tensor squares = mayFuse ? op("Pow", {x, constant(2, x.dtype())}) : x * x;
  return sqrt(reduce("ReduceMean", squares, axes, true) + epsilon);
}

}  // namespace jit2onnx
