#include "symbolic/emit/scan.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"

namespace jit2onnx {

Tensors forDoublingStrides(Size limit, Tensors state,
                           const std::function<Tensors(Size, const Tensors&)>& body) {
  if (limit.known()) {
    for (int64_t stride = 1; stride < limit.value(); stride *= 2) state = body(stride, state);
    return state;
  }
  state.push_back(toTensor(Size(1)));
  state = repeat(max(limit - 1, 0), state, [&](Size, Tensors now) {
    const Size stride = toSize(now.back());
    now.pop_back();
    now = body(stride, now);
    now.push_back(toTensor(stride * 2));
    return LoopStep{now, isLess(stride * 2, limit)};
  });
  state.pop_back();
  return state;
}

Tensors scanTogether(const Tensors& parts, int64_t axis,
                     const std::function<Tensors(const Tensors&, const Tensors&)>& combine) {
  if (parts[0].rank() == 0) return parts;
  const Size length = parts[0].size(axis);
  const Tensor positions = arange(length);
  return forDoublingStrides(length, parts, [&](Size stride, const Tensors& later) {
    const Tensor reaches = positions >= stride;
    const Tensor source = where(reaches, positions - stride, positions);
    Tensors earlier;
    for (const Tensor& part : later) earlier.push_back(take(part, axis, source));
    Tensors next = combine(earlier, later);
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = where(alongAxis(reaches, axis, later[i].rank()), next[i], later[i]);
    }
    return next;
  });
}

Tensor scan(Tensor x, int64_t axis, const std::function<Tensor(Tensor, Tensor)>& combine) {
  return scanTogether({x}, axis, [&](const Tensors& earlier, const Tensors& later) {
    return Tensors{combine(earlier[0], later[0])};
  })[0];
}

Tensor cumulativeProduct(Tensor x, int64_t axis) {
  const auto multiply = [](Tensor a, Tensor b) { return a * b; };
  if (!isFloating(x.dtype())) return scan(x, axis, multiply);
  // A stretch in the middle may overflow although no running product does. Doubles make that rare,
  // and where it meets a zero it gives a NaN that no input explains.
  const Tensor running = scan(cast(x, DType::Float64), axis, multiply);
  const Tensor explained = cumulativeSum(cast(~(abs(x) < kInfinity), DType::Float32), axis) > 0;
  return cast(where(isNaN(running) & ~explained, 0, running), x.dtype());
}

}  // namespace jit2onnx
