#include "symbolic/algorithms/pointwise.h"

#include <cmath>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {
namespace {

/// Clip takes 0-d bounds, and ignores one that is NaN.
bool suitsClip(Tensor bound) {
  return bound && bound.isConstant() && bound.rank() == 0 && !std::isnan(knownReals(bound)[0]);
}

}  // namespace

DType floatingType(DType dtype) {
  return isFloating(dtype) || isComplex(dtype) ? dtype : DType::Float32;
}

Tensor keepingNaN(Tensor x, Tensor y) {
  return nanGuards() && isFloating(x.dtype()) ? where(isNaN(x), x, y) : y;
}

Tensor clamped(Tensor x, Tensor low, Tensor high) {
  // With one bound, Clip would also turn an infinity at the other end into a finite number.
  if (isFloating(x.dtype()) && suitsClip(low) && suitsClip(high) && supports("Clip", x.dtype())) {
    if (opset() >= 11) return keepingNaN(x, op("Clip", {x, low, high}));
    // The older Clip has float32 bounds, and does not say what crossed ones mean.
    if (x.dtype() != DType::Float64 && knownReals(low)[0] <= knownReals(high)[0]) {
      return keepingNaN(
          x, op("Clip", {x}, {{"min", knownReals(low)[0]}, {"max", knownReals(high)[0]}}));
    }
  }
  if (low) x = maximum(x, low);
  return high ? minimum(x, high) : x;
}

}  // namespace jit2onnx
