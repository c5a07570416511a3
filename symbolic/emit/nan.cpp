#include "symbolic/emit/nan.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/reduce.h"

namespace jit2onnx {

bool assumesNoNaN() { return builder().settings().assumesNoNaN; }

bool mayHoldNaN(Tensor x) { return isFloating(x.dtype()) && !assumesNoNaN(); }

Tensors plainUnlessNaN(Tensor x, const std::function<Tensors()>& plain,
                       const std::function<Tensors()>& exact) {
  constexpr int64_t kFewestWorthABranch = 2048;
  if (!mayHoldNaN(x)) return plain();
  if (!builder().settings().target.likesBranches || x.isConstant() ||
      provablyAtMost(x.numel(), kFewestWorthABranch))
    return exact();
  // Infinities of both signs also sum to NaN, which only costs time.
  return ifElse(Scalar::of(isNaN(sum(x, allAxes(x)))), exact, plain);
}

}  // namespace jit2onnx
