#include "symbolic/emit/scattering.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

Tensor combined(Tensor a, Tensor b, Combine how) {
  if (how == Combine::Add) return a + b;
  if (how == Combine::Multiply) return a * b;
  return how == Combine::Max ? maximum(a, b) : minimum(a, b);
}

/// For a scatter that can only assign. Each round combines one pending value into every position
/// that has any, and sends the others to a spare position at the end of the axis.
Tensor scatterInRounds(Tensor x, int64_t axis, Tensor index, Tensor values, Combine how) {
  const Size spare = x.size(axis);
  const Tensor padded = padAxis(x, axis, 0, 1);
  const Tensor ids = positionsIn(index.shape());
  const Tensor noIds = fullLike(padded, -1, DType::Int64);
  const auto read = [&](Tensor from, Tensor at) {
    return gatherElements(croppedTo(from, at, axis), axis, at);
  };
  const Tensors result = repeat(kMaxInt, {padded, index}, [&](Size, const Tensors& state) {
    const Tensor pending = state[1];
    const Tensor won = equal(read(scatterElements(noIds, axis, pending, ids), pending), ids);
    const Tensor target = where(won, pending, spare);
    const Tensor updates = combined(read(state[0], target), values, how);
    const Tensor left = where(won, spare, pending);
    return LoopStep{{scatterElements(state[0], axis, target, updates), left},
                    Scalar::of(any(left < spare, allAxes(left)))};
  });
  return narrow(result[0], axis, 0, spare);
}

Tensor scatterNatively(Tensor x, int64_t axis, Tensor index, Tensor values, const char* reduction) {
  const DType wide = hasFault(Fault::ScatterCannotCombineHalves) ? mathType(x.dtype()) : x.dtype();
  return cast(op("ScatterElements", {cast(x, wide), index, cast(values, wide)},
                 {{"axis", axis}, {"reduction", reduction}}),
              x.dtype());
}

}  // namespace

Tensor scatterCombining(Tensor x, int64_t axis, Tensor index, Tensor values, Combine how) {
  if (index.numel() == 0) return x;
  axis = wrapAxis(axis, x.rank());
  if (x.dtype() == DType::Bool && how == Combine::Max) how = Combine::Add;
  if (x.dtype() == DType::Bool && how == Combine::Min) how = Combine::Multiply;
  const bool compares = how == Combine::Max || how == Combine::Min;
  if (opset() < (compares ? 18 : 16)) {
    const DType wide = mathType(x.dtype());
    return cast(
        scatterInRounds(cast(x, wide), axis, cast(index, DType::Int64), cast(values, wide), how),
        x.dtype());
  }
  if (!compares)
    return scatterNatively(x, axis, index, values, how == Combine::Add ? "add" : "mul");
  const Tensor result =
      scatterNatively(x, axis, index, values, how == Combine::Max ? "max" : "min");
  if (!isFloating(x.dtype())) return result;
  // ONNX leaves open whether a later value replaces a NaN.
  return where(scatterNatively(isNaN(x), axis, index, isNaN(values), "add"), kNaN, result);
}

Tensor indexOfSlices(Tensor rows, int64_t axis, Tensor values) {
  return expand(alongAxis(rows, axis, values.rank()), values.shape());
}

Tensor croppedTo(Tensor x, Tensor index, int64_t except) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != except) x = narrow(x, axis, 0, index.size(axis));
  }
  return x;
}

}  // namespace jit2onnx
