#include "symbolic/emit/moments.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {

Tensor rootMeanSquare(Tensor x, const Ints& axes, const Scalar& epsilon) {
  // Runtimes recognize a norm by its Pow.
  const Tensor squares = op("Pow", {x, constant(2, x.dtype())});
  return sqrt(reduce("ReduceMean", squares, axes, true) + epsilon);
}

}  // namespace jit2onnx
