#pragma once

#include <algorithm>
#include <cstdint>

#include "symbolic/ir/size.h"

namespace jit2onnx {

/// Bounds on an integer, in checked int64 arithmetic. A `low` of kMinInt or a `high` of kMaxInt
/// stands for no bound, which is what a bound becomes if it overflows.
struct Interval {
  int64_t low = kMinInt;
  int64_t high = kMaxInt;

  bool isBounded() const { return low != kMinInt && high != kMaxInt; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// These two give the nearest int64. A product with no bound has none.
inline int64_t saturatingSum(int64_t a, int64_t b) {
  if (b > 0 ? a > kMaxInt - b : a < kMinInt - b) return b > 0 ? kMaxInt : kMinInt;
  return a + b;
}

inline int64_t saturatingProduct(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  const auto magnitude = [](int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : x; };
  const bool hasNoBound = a == kMinInt || a == kMaxInt || b == kMinInt || b == kMaxInt;
  if (!hasNoBound && magnitude(a) <= kMaxInt / magnitude(b)) return a * b;
  return (a < 0) == (b < 0) ? kMaxInt : kMinInt;
}

inline Interval operator+(Interval a, Interval b) {
  return {a.low == kMinInt || b.low == kMinInt ? kMinInt : saturatingSum(a.low, b.low),
          a.high == kMaxInt || b.high == kMaxInt ? kMaxInt : saturatingSum(a.high, b.high)};
}

inline Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({saturatingProduct(a.low, b.low), saturatingProduct(a.low, b.high),
                   saturatingProduct(a.high, b.low), saturatingProduct(a.high, b.high)});
  return {low, high};
}

}  // namespace jit2onnx
