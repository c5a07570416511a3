#include "symbolic/algorithms/matrices.h"

#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor rowNumbers(Tensor a) { return unsqueeze(arange(a.size(-2)), {1}); }
Tensor columnNumbers(Tensor a) { return arange(a.size(-1)); }

/// These two keep the axis, with size 1.
Tensor rowAt(Tensor a, Size index) { return take(a, -2, toTensor(Shape{index})); }
Tensor columnAt(Tensor a, Size index) { return take(a, -1, toTensor(Shape{index})); }

/// 0, 1, ..., count - 1 along the last axis, with `a` and `b` exchanged. Both broadcast.
Tensor exchanged(Size count, Tensor a, Tensor b) {
  const Tensor positions = arange(count);
  return where(equal(positions, a), b, where(equal(positions, b), a, positions));
}

/// 0, 1, ..., count - 1 for each matrix.
Tensor counting(Tensor a, Size count) {
  Shape shape = batchShape(a);
  shape.push_back(count);
  return expand(arange(count), shape);
}

}  // namespace

void leaveConstantToTorch(Tensor a) {
  require(!a.isConstant(), "of a constant, only its out-of-place form is supported");
}

Shape batchShape(Tensor matrices) {
  require(matrices.rank() >= 2, "it needs a matrix, or a batch of them");
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

Shape matrixShape(Shape batch, Size rows, Size columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Tensor transposed(Tensor matrices) { return transpose(matrices, -2, -1); }

Tensor identityMatrix(Size rows, Size columns, DType dtype) {
  return cast(equal(unsqueeze(arange(rows), {1}), arange(columns)), dtype);
}

Tensor identityLike(Tensor matrices) {
  return expandLike(identityMatrix(matrices.size(-2), matrices.size(-1), matrices.dtype()),
                    matrices);
}

Tensor mainDiagonal(Tensor matrices) {
  const Size length = min(matrices.size(-2), matrices.size(-1));
  return take(flatten(matrices, -2, -1), -1, arange(length) * (matrices.size(-1) + 1));
}

Tensor lowerMask(Tensor matrices) { return rowNumbers(matrices) >= columnNumbers(matrices); }

bool holdsVectors(Tensor a, Tensor b) {
  if (b.rank() == 1) return true;
  if (b.rank() != a.rank() - 1) return false;
  const Ints axes = allAxes(b);
  if (std::ranges::any_of(axes, [&](int64_t i) { return provablyDiffer(a.size(i), b.size(i)); })) {
    return false;
  }
  require(
      std::ranges::all_of(axes, [&](int64_t i) { return a.size(i) == b.size(i); }),
      "whether 'B' holds vectors or matrices depends on run-time sizes; give it the rank of 'A'");
  return true;
}

Tensor permuteRows(Tensor matrices, Tensor order) {
  const Tensor index = unsqueeze(order, {-1});
  const Shape shape = matrixShape(broadcast(batchShape(matrices), batchShape(index)),
                                  matrices.size(-2), matrices.size(-1));
  return gatherElements(expand(matrices, shape), -2, expand(index, shape));
}

LuFactors factorLu(Tensor a) {
  const Size height = a.size(-2);
  const Size steps = min(height, a.size(-1));
  const Tensor rows = rowNumbers(a);
  const Tensor columns = columnNumbers(a);
  const Tensors start = {a, counting(a, steps), counting(a, height)};
  const Tensors result = repeat(steps, start, [&](Size k, const Tensors& state) {
    const Tensor candidates = where(rows < k, -1, abs(columnAt(state[0], k)));
    const Tensor best = argExtreme(candidates, -2, true, false);
    const Tensor swap = exchanged(height, toTensor(k), best);
    const Tensor swapped = permuteRows(state[0], swap);

    const Tensor column = columnAt(swapped, k);
    const Tensor pivot = rowAt(column, k);
    const Tensor factors = column / where(equal(pivot, 0), 1, pivot);
    const Tensor eliminated =
        where(equal(columns, k), factors, swapped - (factors * rowAt(swapped, k)));
    return LoopStep{{where((rows > k) & (columns >= k), eliminated, swapped),
                     where(equal(arange(steps), k), best, state[1]),
                     gatherElements(state[2], -1, swap)}};
  });
  return {result[0], result[1], result[2]};
}

LuFactors fromLapack(Tensor packed, Tensor pivots) {
  pivots = cast(pivots, DType::Int64) - 1;
  const Size height = packed.size(-2);
  const Tensor start = counting(unsqueeze(pivots, {-1}), height);
  const Tensor order = repeat(pivots.size(-1), {start}, [&](Size k, const Tensors& state) {
    const Tensor swap = exchanged(height, toTensor(k), columnAt(pivots, k));
    return LoopStep{{gatherElements(state[0], -1, swap)}};
  })[0];
  return {packed, pivots, order};
}

Tensor firstFailure(Tensor failed) {
  // With no failure, the first largest element is the padding.
  return cast(argExtreme(padAxis(cast(failed, DType::Int32), -1, 1, 0), -1, true, false),
              DType::Int32);
}

Tensor singularityInfo(const LuFactors& factors) {
  return firstFailure(equal(mainDiagonal(factors.packed), 0));
}

Tensor factorCholesky(Tensor a) {
  const Tensor columns = columnNumbers(a);
  const Tensor factor = repeat(a.size(-1), {a}, [&](Size k, const Tensors& state) {
    const Tensor column = columnAt(state[0], k);
    const Tensor scaled = column / sqrt(rowAt(column, k));
    const Tensor rest = where(columns > k, state[0] - (scaled * transposed(scaled)), state[0]);
    return LoopStep{{where(equal(columns, k), scaled, rest)}};
  })[0];
  return where(lowerMask(a), factor, 0);
}

Tensor solveTriangular(Tensor a, Tensor b, bool upper, bool unitDiagonal) {
  const Size count = a.size(-1);
  const Tensor rows = rowNumbers(b);
  b = expand(b, matrixShape(broadcast(batchShape(a), batchShape(b)), b.size(-2), b.size(-1)));
  return repeat(count, {b}, [&](Size trip, const Tensors& state) {
    const Size k = upper ? count - 1 - trip : trip;
    const Tensor column = columnAt(a, k);
    const Tensor row = rowAt(state[0], k);
    const Tensor solved = unitDiagonal ? row : row / rowAt(column, k);
    const Tensor rest = where(upper ? rows < k : rows > k, state[0] - (column * solved), state[0]);
    return LoopStep{{assumeShape(where(equal(rows, k), solved, rest), b.shape())}};
  })[0];
}

Tensor solveFactored(const LuFactors& factors, Tensor b) {
  const Tensor halfway =
      solveTriangular(factors.packed, permuteRows(b, factors.order), false, true);
  return solveTriangular(factors.packed, halfway, true);
}

Tensor matrixInverse(Tensor a) { return solveFactored(factorLu(a), identityLike(a)); }

}  // namespace jit2onnx
