#pragma once

// Comparisons and logic on numbers. They give a known result wherever the sizes decide it.

#include "symbolic/emit/scalar.h"

namespace jit2onnx {

Scalar isLess(const Scalar& a, const Scalar& b);
Scalar isAtMost(const Scalar& a, const Scalar& b);
Scalar isEqual(const Scalar& a, const Scalar& b);

Scalar negation(const Scalar& a);
Scalar both(const Scalar& a, const Scalar& b);
Scalar either(const Scalar& a, const Scalar& b);
/// `a if condition else b`, for two numbers of one type.
Scalar choose(const Scalar& condition, const Scalar& a, const Scalar& b);

/// Python's rule for an index or an axis: a negative one counts from the end.
Size wrapIndex(Size index, Size length);

}  // namespace jit2onnx
