#include "symbolic/emit/moments.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/ir/constant.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {

Tensor rootMeanSquare(Tensor x, const Ints& axes, const Scalar& epsilon) {
  // Runtimes recognize a norm by its Pow.
  const bool mayFuse =
      (x.dtype() == DType::Float32 && epsilon.known()) || !hasFault(Fault::NormFusionLosesEpsilon);
  const Tensor squares = mayFuse ? op("Pow", {x, constant(2, x.dtype())}) : x * x;
  return sqrt(reduce("ReduceMean", squares, axes, true) + epsilon);
}

}  // namespace jit2onnx
