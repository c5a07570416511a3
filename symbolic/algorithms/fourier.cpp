#include "symbolic/algorithms/fourier.h"

#include <bit>
#include <numbers>

#include "symbolic/algorithms/elementary.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/layers.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

constexpr int kFirstOpsetWithDft = 17;
/// The matrices grow with the square of the length.
constexpr int64_t kLongestByMatrix = 4096;
/// Up to here a matrix is faster than a DFT that does not suit the length.
constexpr int64_t kLongestFasterByMatrix = 512;

bool isPowerOfTwo(Size n) {
  return n.known() && std::has_single_bit(static_cast<uint64_t>(n.value()));
}

bool suitsOperator(Size n) { return isPowerOfTwo(n) || !hasFault(Fault::DftNeedsPowerOfTwo); }

Size halfLength(Size n) { return floorDiv(n, 2) + 1; }

/// `exp(-2 pi i j k / n)` for the first `rows` values of j and `columns` values of k. It is left to
/// the runtime to fold, which keeps the file small.
Complex fourierMatrix(Size rows, Size columns, Size n, DType dtype) {
  const Tensor angles = cast(arange(n), DType::Float64) * (-2 * std::numbers::pi) / n;
  // The sine of a rounded pi is not quite zero, which would give real values a phase.
  const Tensor sines = where(equal(arange(n) * 2, n), 0, math::sin(angles));
  const Tensor turns = remainder(unsqueeze(arange(rows), {1}) * arange(columns), n);
  return {take(cast(math::cos(angles), dtype), 0, turns), take(cast(sines, dtype), 0, turns)};
}

// These two transform each row of a matrix.

Complex byMatrix(const Complex& z, bool isReal, Size n, Size count) {
  if (n.known() && n.value() > kLongestByMatrix) {
    needOpset(kFirstOpsetWithDft, "a Fourier transform of this length");
    refuseAs(RefusalKind::Target, builder().settings().target.title,
             " has no DFT, and a matrix serves only up to ", kLongestByMatrix, " points");
  }
  const DType dtype = z.re.dtype();
  const Complex matrix = fourierMatrix(z.re.size(1), count, n, dtype);
  const auto times = [&](Tensor rows, Tensor columns) {
    if (!hasFault(Fault::Float64MatMulFused)) return matmul(rows, columns);
    return shapedOp("Gemm", {rows, columns, opset() < 11 ? constant(0, dtype) : Tensor()}, {},
                    {rows.size(0), count});
  };
  const Complex ofReal = eachPart(matrix, [&](Tensor part) { return times(z.re, part); });
  if (isReal) return ofReal;
  return {ofReal.re - times(z.im, matrix.im), ofReal.im + times(z.im, matrix.re)};
}

Complex byOperator(const Complex& z, bool isReal, Size n, Size count) {
  const DType dtype = suitsOperator(n) ? z.re.dtype() : DType::Float64;
  const Complex rows = eachPart(z, [&](Tensor part) {
    return assumeShape(padAxis(part, 1, 0, max(n - part.size(1), 0)), {part.size(0), n});
  });
  // Every opset's default axis is the middle one of three.
  const Tensor spectrum =
      shapedOp("DFT", {cast(isReal ? unsqueeze(rows.re, {2}) : interleaved(rows), dtype)},
               {{"onesided", count != n}}, {z.re.size(0), count, 2});
  return deinterleaved(cast(spectrum, z.re.dtype()));
}

/// The first `count` values, which are all `n` unless `z` is real.
Complex leadingValues(Complex z, int64_t axis, Size n, Size count, Direction direction) {
  const bool isReal = count != n || isProvablyReal(z);
  const bool inverse = direction == Direction::Inverse;
  if (inverse) z = conjugate(z);
  z = eachPart(z, [&](Tensor part) { return moveAxis(slice(part, axis, 0, n), axis, -1); });
  Shape shape = z.re.shape();
  const Shape rows = {product({shape.begin(), shape.end() - 1}), shape.back()};
  shape.back() = count;
  z = eachPart(z, [&](Tensor part) { return reshape(part, rows); });
  const bool prefersMatrix = n.known() && n.value() <= kLongestFasterByMatrix && !suitsOperator(n);
  z = !supports("DFT", DType::Float32) || prefersMatrix ? byMatrix(z, isReal, n, count)
                                                        : byOperator(z, isReal, n, count);
  z = eachPart(z, [&](Tensor part) { return moveAxis(reshape(part, shape), -1, axis); });
  return inverse ? conjugate(z) : z;
}

}  // namespace

Complex transform(const Complex& z, int64_t axis, Size n, Direction direction) {
  return leadingValues(z, axis, n, n, direction);
}

Complex transformOfReal(Tensor x, int64_t axis, Size n, Direction direction) {
  const Complex half = leadingValues(partsOf(x), axis, n, halfLength(n), direction);
  // The values that mirror themselves are real. Rounding must not give them a phase of minus pi.
  const Tensor mirrorsItself = equal(remainder(arange(halfLength(n)) * 2, n), 0);
  return {half.re, where(alongAxis(mirrorsItself, axis, x.rank()), 0, half.im)};
}

Tensor transformToReal(const Complex& half, int64_t axis, Size n, Direction direction) {
  // A value and its mirror image add up to twice the real part of either.
  const Complex used =
      eachPart(half, [&](Tensor part) { return slice(part, axis, 0, halfLength(n)); });
  const Tensor mirrorsItself = equal(remainder(arange(used.re.size(axis)) * 2, n), 0);
  const Tensor single = alongAxis(cast(mirrorsItself, used.re.dtype()), axis, used.re.rank());
  const Tensor im = isProvablyReal(half) ? partsOf(used.re).im : used.im * (2 - (single * 2));
  return transform({used.re * (2 - single), im}, axis, n, direction).re;
}

}  // namespace jit2onnx
