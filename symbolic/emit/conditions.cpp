#include "symbolic/emit/conditions.h"

#include "symbolic/emit/arithmetic.h"

namespace jit2onnx {
namespace {

bool areIntegers(const Scalar& a, const Scalar& b) {
  return !isFloating(a.dtype()) && !isFloating(b.dtype());
}

}  // namespace

Scalar isLess(const Scalar& a, const Scalar& b) {
  if (!areIntegers(a, b)) return Scalar::of(a < b);
  if (provablyAtMost(b.size(), a.size())) return false;
  if (provablyAtMost(a.size(), b.size()) && provablyDiffer(a.size(), b.size())) return true;
  return Scalar::of(a.tensor(DType::Int64) < b.tensor(DType::Int64));
}

Scalar isAtMost(const Scalar& a, const Scalar& b) {
  return areIntegers(a, b) ? negation(isLess(b, a)) : Scalar::of(a <= b);
}

Scalar isEqual(const Scalar& a, const Scalar& b) {
  if (areIntegers(a, b)) {
    if (a.size() == b.size()) return true;
    if (provablyDiffer(a.size(), b.size())) return false;
  }
  return Scalar::of(equal(a, b));
}

Scalar negation(const Scalar& a) {
  return a.known() ? Scalar(!a.truth()) : Scalar::of(~a.tensor(DType::Bool));
}

Scalar both(const Scalar& a, const Scalar& b) {
  if (a.known()) return a.truth() ? b : a;
  if (b.known()) return b.truth() ? a : b;
  return Scalar::of(a.tensor() & b.tensor());
}

Scalar either(const Scalar& a, const Scalar& b) {
  if (a.known()) return a.truth() ? a : b;
  if (b.known()) return b.truth() ? b : a;
  return Scalar::of(a.tensor() | b.tensor());
}

Scalar choose(const Scalar& condition, const Scalar& a, const Scalar& b) {
  if (condition.known()) return condition.truth() ? a : b;
  return a.sameAs(b) ? a : Scalar::of(where(condition.tensor(), a, b));
}

Size wrapIndex(Size index, Size length) {
  return choose(isLess(index, 0), index + length, index).size();
}

}  // namespace jit2onnx
