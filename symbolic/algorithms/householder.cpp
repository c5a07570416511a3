#include "symbolic/algorithms/householder.h"

#include "symbolic/algorithms/matrices.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor rowNumbers(Tensor a) { return unsqueeze(arange(a.size(-2)), {1}); }
Tensor itemAt(Tensor a, Size index) { return take(a, -1, toTensor(Shape{index})); }

/// Reflection `k` of `x`. Only what lies below row `k` of `column` counts.
Tensor reflectOnce(Tensor x, Tensor column, Tensor scale, Size k) {
  const Tensor rows = rowNumbers(column);
  const Tensor v = where(rows > k, column, cast(equal(rows, k), x.dtype()));
  return x - (scale * v * sum(v * x, {-2}, true));
}

}  // namespace

Reflections factorQr(Tensor a) {
  const Size steps = min(a.size(-2), a.size(-1));
  const Tensor rows = rowNumbers(a);
  const Tensor columns = arange(a.size(-1));
  const Tensor none = full(matrixShape(batchShape(a), 1, steps), 0, a.dtype());
  const Tensors factors = repeat(steps, {a, none}, [&](Size k, const Tensors& state) {
    const Tensor column = itemAt(state[0], k);
    const Tensor head = take(column, -2, toTensor(Shape{k}));
    const Tensor tail = where(rows > k, column, 0);
    const Tensor bulk = sum(abs(tail), {-2}, true);
    const Tensor isDone = equal(bulk, 0);
    // Squares of the entries themselves could overflow or vanish.
    const Tensor unit = where(isDone, 1, bulk + abs(head));
    const Tensor scaled = where(rows >= k, column, 0) / unit;
    const Tensor length = sqrt(sum(scaled * scaled, {-2}, true)) * unit;
    const Tensor pivot = where(isDone, head, where(head < 0, length, -length));
    const Tensor scale = where(isDone, 0, (pivot - head) / pivot);
    const Tensor vector = tail / where(isDone, 1, head - pivot);
    const Tensor stored = where(rows > k, vector, where(equal(rows, k), pivot, column));
    const Tensor next = where(columns > k, reflectOnce(state[0], vector, scale, k),
                              where(equal(columns, k), stored, state[0]));
    return LoopStep{{assumeShape(next, a.shape()),
                     assumeShape(where(equal(arange(steps), k), scale, state[1]), none.shape())}};
  });
  return {factors[0], squeeze(factors[1], {-2})};
}

Tensor reflect(Tensor x, const Reflections& q, bool inverse) {
  const Size count = q.scales.size(-1);
  return repeat(count, {x}, [&](Size trip, const Tensors& state) {
    const Size k = inverse ? trip : count - 1 - trip;
    const Tensor scale = unsqueeze(itemAt(q.scales, k), {-1});
    return LoopStep{{assumeShape(reflectOnce(state[0], itemAt(q.packed, k), scale, k), x.shape())}};
  })[0];
}

Tensor columnsOf(const Reflections& q, Size count) {
  const Size height = q.packed.size(-2);
  return reflect(expand(identityMatrix(height, count, q.packed.dtype()),
                        matrixShape(batchShape(q.packed), height, count)),
                 q, false);
}

}  // namespace jit2onnx
