#include "symbolic/algorithms/singular_values.h"

#include "symbolic/algorithms/householder.h"
#include "symbolic/algorithms/matrices.h"
#include "symbolic/algorithms/ordering.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

// Convergence is quadratic, and takes about ten sweeps.
constexpr int64_t kMaxSweeps = 60;
// Rows count as orthogonal below this cosine, and as zero below this squared length.
constexpr double kOrthogonal = 1e-14;
constexpr double kNegligible = 1e-40;

/// Rotates each row `i` with row `round - i`, so that their first `width` elements are orthogonal.
/// As many rounds as there are rows meet every pair. Also tells whether any row turned.
std::pair<Tensor, Tensor> rotatePairs(Tensor rows, Size width, Size round) {
  const Size count = rows.size(-2);
  const Tensor own = arange(count);
  const Tensor partner = where(own > round, (round + count) - own, round - own);
  const Tensor leading = narrow(rows, -1, 0, width);
  const Tensor square = sum(leading * leading, {-1}, true);
  const Tensor otherSquare = take(square, -2, partner);
  const Tensor overlap = sum(leading * take(leading, -2, partner), {-1}, true);

  // The first row of a pair decides for both, so that rounding cannot make them disagree.
  const Tensor turns = unsqueeze(own < partner, {1}) & (square > kNegligible) &
                       (otherSquare > kNegligible) &
                       (abs(overlap) > sqrt(square * otherSquare) * kOrthogonal);
  const Tensor cotangent = (otherSquare - square) / (overlap * 2);  // Of twice the angle.
  const Tensor magnitude = 1 / (abs(cotangent) + sqrt((cotangent * cotangent) + 1));
  const Tensor decided = where(turns, where(cotangent < 0, -magnitude, magnitude), 0);
  const Tensor tangent = decided - take(decided, -2, partner);
  const Tensor rotated =
      (rows - (tangent * take(rows, -2, partner))) / sqrt((tangent * tangent) + 1);
  return {rotated, any(turns, allAxes(turns))};
}

Tensor orthogonalizeRows(Tensor rows, Size width) {
  return repeat(kMaxSweeps, {rows}, [&](Size, const Tensors& before) {
    const Tensors start = {before[0], constant(0, DType::Bool)};
    const Tensors after = repeat(rows.size(-2), start, [&](Size round, const Tensors& state) {
      const auto [rotated, turned] = rotatePairs(state[0], width, round);
      return LoopStep{{rotated, state[1] | turned}};
    });
    return LoopStep{{after[0]}, Scalar::of(after[1])};
  })[0];
}

/// What to divide each matrix by, so that squares neither overflow nor vanish.
Tensor scaleOf(Tensor a) {
  const Tensor total = sum(abs(a), {-2, -1}, true);
  return where(total > 0, total, 1);
}

}  // namespace

OrthogonalImages orthogonalImages(Tensor a) {
  a = cast(a, DType::Float64);
  const Size height = a.size(-2);
  const Size width = a.size(-1);
  const Tensor scale = scaleOf(a);
  const Tensor basis = expand(identityMatrix(width, width, DType::Float64),
                              matrixShape(batchShape(a), width, width));
  const Tensor rows = orthogonalizeRows(concat({transposed(a / scale), basis}, -1), height);
  return {narrow(rows, -1, 0, height) * scale, narrow(rows, -1, height, width)};
}

SingularFactors factorSvd(Tensor a, bool square) {
  // The work grows with the square of the width.
  if (provablyAtMost(a.size(-2) + 1, a.size(-1))) {
    const auto [u, values, vh] = factorSvd(transposed(a), square);
    return {transposed(vh), values, transposed(u)};
  }
  const Size count = min(a.size(-2), a.size(-1));
  const Tensor scale = scaleOf(cast(a, DType::Float64));
  const auto [images, basis] = orthogonalImages(cast(a, DType::Float64) / scale);
  const auto [lengths, order] = topK(sqrt(sum(images * images, {-1})), -1, a.size(-1), true);
  // Dividing the images by their lengths would leave no vector where a singular value is 0.
  const Reflections q = factorQr(transposed(narrow(permuteRows(images, order), -2, 0, count)));
  const Size width = square ? a.size(-2) : count;
  const Tensor signs = 1 - (cast(mainDiagonal(q.packed) < 0, DType::Float64) * 2);
  return {columnsOf(q, width) * unsqueeze(padAxis(signs, -1, 0, width - count, 1), {-2}),
          narrow(lengths, -1, 0, count) * squeeze(scale, {-1}),
          narrow(permuteRows(basis, order), -2, 0, square ? a.size(-1) : count)};
}

Tensor singularValues(Tensor a) {
  Tensor rows = cast(provablyAtMost(a.size(-2), a.size(-1)) ? a : transposed(a), DType::Float64);
  const Tensor scale = scaleOf(rows);
  rows = orthogonalizeRows(rows / scale, rows.size(-1));
  const Tensor lengths = sqrt(sum(rows * rows, {-1})) * squeeze(scale, {-1});
  return cast(topK(lengths, -1, min(a.size(-2), a.size(-1)), true).values, a.dtype());
}

}  // namespace jit2onnx
