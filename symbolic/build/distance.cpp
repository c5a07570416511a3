#include "symbolic/build/distance.h"

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/reduce.h"
#include "symbolic/build/shapes.h"
#include "symbolic/build/slicing.h"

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
  const DType wide = mathType(a.dtype());
  return cast(lastAxisNorm(cast(a, wide) - cast(b, wide) + epsilon, p), a.dtype());
}

}  // namespace jit2onnx
