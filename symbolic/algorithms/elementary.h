#pragma once

// Elementary functions of float32 and float64 tensors. Each is ONNX's own operator where the target
// runs that on the dtype, and otherwise a formula that keeps the dtype's accuracy.

#include <functional>

#include "symbolic/emit/arithmetic.h"

namespace jit2onnx::math {

Tensor sin(Tensor x);
Tensor cos(Tensor x);
Tensor tan(Tensor x);
Tensor asin(Tensor x);
Tensor acos(Tensor x);
Tensor atan(Tensor x);
Tensor atan2(Tensor y, Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor tanh(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);

Tensor expm1(Tensor x);
Tensor log1p(Tensor x);
Tensor sigmoid(Tensor x);
/// `log(1 + exp(x))`, without overflow.
Tensor softplus(Tensor x);
/// `sqrt(x * x + y * y)`, without overflow.
Tensor hypot(Tensor x, Tensor y);

Tensor erf(Tensor x);
Tensor erfc(Tensor x);
/// `exp(x * x) * erfc(x)`.
Tensor erfcx(Tensor x);

/// These two take every dtype. The sign bit is set for -0.0; that of NaN cannot be read in ONNX.
Tensor signBit(Tensor x);
Tensor isFinite(Tensor x);
/// `-x` where `condition` holds, also for zeros.
Tensor negatedWhere(Tensor condition, Tensor x);

/// A polynomial in `x` that matches the smooth `function` between `low` and `high` to the precision
/// of the dtype. It is fitted during the export, and `function` is not called at the two ends.
Tensor approximate(Tensor x, double low, double high,
                   const std::function<long double(long double)>& function);

}  // namespace jit2onnx::math
