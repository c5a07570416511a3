#include "symbolic/algorithms/distance.h"

#include "symbolic/algorithms/loss.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"

namespace jit2onnx {

Tensor lastAxisNorm(Tensor x, double p) {
  x = withRank(x, 1);
  if (p == 0) return sum(cast(notEqual(x, 0), x.dtype()), {-1});
  if (p == 2) return sqrt(sum(x * x, {-1}));
  if (p == -kInfinity) return amin(abs(x), {-1});
  if (p != kInfinity) return pow(sum(pow(abs(x), p), {-1}), 1 / p);
  return amax(provablyPositive(x.size(-1)) ? abs(x) : padAxis(abs(x), -1, 0, 1), {-1});
}

Tensor pairwiseDistance(Tensor a, Tensor b, double p, const Scalar& epsilon) {
  // Integers wrap around in the subtraction, and only then become floats.
  const DType dtype = isFloating(a.dtype()) ? a.dtype() : DType::Float32;
  const DType wide = mathType(dtype);
  const Tensor difference =
      isHalf(dtype) ? roundedAs(cast(a, wide) - cast(b, wide), dtype) : cast(a - b, wide);
  return cast(lastAxisNorm(difference + epsilon, p), dtype);
}

}  // namespace jit2onnx
