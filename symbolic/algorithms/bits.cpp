#include "symbolic/algorithms/bits.h"

#include <algorithm>
#include <bit>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/constant.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

/// 1, 2, 4, ...
Ints powersOfTwo(int count) {
  Ints powers;
  for (int k = 0; k < count; ++k) powers.push_back(static_cast<int64_t>(uint64_t{1} << k));
  return powers;
}

/// Looks up nothing for an empty tensor, as some runtimes' Gather then loses the shape.
Tensor entriesOf(const Ints& table, Tensor index) {
  return index.hasRank() && index.numel() == 0 ? index : take(constant(table), 0, index);
}

/// Up to this many runs of ones in a known mask, remainders cost less than spreading the bits.
constexpr int kMostRuns = 8;

/// The lowest `count` bits of an int64, for a count from 1 to 63.
Tensor lowBits(Tensor x, int count) {
  return count == 63 ? where(x < 0, x - kMinInt, x) : remainder(x, int64_t{1} << count);
}

/// The places at which a bit differs from the one below it.
uint64_t edgesOf(int64_t mask) {
  const auto bits = static_cast<uint64_t>(mask);
  return bits ^ (bits << 1U);
}

bool isSimpleMask(Tensor x) {
  return x.isConstant() && x.rank() == 0 &&
         std::popcount(edgesOf(knownIntegers(x)[0])) <= 2 * kMostRuns;
}

/// Each run of ones keeps the bits below its upper edge, less those below its lower one.
Tensor masked(Tensor x, int64_t mask) {
  if (mask == 0) return x * 0;
  if (mask < 0) return x - masked(x, ~mask);
  Tensor kept = constant(0, DType::Int64);
  for (int place = 63; place > 0; --place) {
    if (((edgesOf(mask) >> place) & 1U) == 0) continue;
    const bool startsRun = ((mask >> place) & 1) != 0;
    kept = startsRun ? kept - lowBits(x, place) : kept + lowBits(x, place);
  }
  return kept;
}

/// `a & b` for opsets without BitwiseAnd.
Tensor andByArithmetic(Tensor a, Tensor b) {
  const DType dtype = a.dtype();
  a = asInt64(a);
  b = asInt64(b);
  if (isSimpleMask(a)) std::swap(a, b);
  if (isSimpleMask(b)) return cast(masked(a, knownIntegers(b)[0]), dtype);
  // Each number is spread into its bits along a new axis. The sign of an int64 is handled apart.
  const Tensor weights = constant(powersOfTwo(std::min(8 * byteSize(dtype), 63)));
  const auto bitsOf = [&](Tensor x) {
    return remainder(unsqueeze(lowBits(x, 63), {x.rank()}) / weights, 2);
  };
  const Tensor bits = bitsOf(a) * bitsOf(b);
  const Shape shape = broadcast(a.shape(), b.shape());
  const Tensor rows = reshape(bits, {product(shape), weights.size(0)});
  // ONNX Runtime's ReduceSum rounds a large int64.
  const Tensor low =
      reshape(supports("MatMul", DType::Int64) ? op("MatMul", {rows, unsqueeze(weights, {1})})
                                               : sum(rows * weights, {1}),
              shape);
  return cast(where((a < 0) & (b < 0), low + kMinInt, low), dtype);
}

}  // namespace

Tensor asInt64(Tensor x) {
  require(represents(DType::Int64, x.dtype()), "it does not take ", x.dtype());
  return cast(x, DType::Int64);
}

Tensor bitwiseAnd(Tensor a, Tensor b) {
  if (a.dtype() == DType::Bool) return a & b;
  return supports("BitwiseAnd", a.dtype()) ? op("BitwiseAnd", {a, b}) : andByArithmetic(a, b);
}

Tensor bitwiseOr(Tensor a, Tensor b) {
  if (a.dtype() == DType::Bool) return a | b;
  return supports("BitwiseOr", a.dtype()) ? op("BitwiseOr", {a, b}) : a - andByArithmetic(a, b) + b;
}

Tensor bitwiseXor(Tensor a, Tensor b) {
  if (a.dtype() == DType::Bool) return a ^ b;
  if (supports("BitwiseXor", a.dtype())) return op("BitwiseXor", {a, b});
  const Tensor common = andByArithmetic(a, b);
  return (a - common) + (b - common);
}

Tensor bitwiseNot(Tensor x) {
  if (x.dtype() == DType::Bool) return ~x;
  return supports("BitwiseNot", x.dtype()) ? op("BitwiseNot", {x}) : -1 - x;
}

// ONNX's BitShift takes only unsigned types, and leaves a shift that is too long open.

Tensor shiftLeft(Tensor x, Tensor count) {
  count = asInt64(count);
  Ints factors = powersOfTwo(64);
  factors.push_back(0);
  const Tensor factor = entriesOf(factors, where((count < 0) | (count > 63), 64, count));
  return cast(asInt64(x) * factor, x.dtype());
}

Tensor shiftRight(Tensor x, Tensor count) {
  count = asInt64(count);
  const Tensor wide = asInt64(x);
  const Tensor tooLong = (count < 0) | (count > 62);
  const Tensor divisor = entriesOf(powersOfTwo(63), where(tooLong, 0, count));
  return cast(where(tooLong, -cast(wide < 0, DType::Int64), floorDivide(wide, divisor)), x.dtype());
}

}  // namespace jit2onnx
