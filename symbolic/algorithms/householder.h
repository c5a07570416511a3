#pragma once

// Orthogonal matrices as products of reflections, with LAPACK's signs.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Reflections {
  Tensor packed;  // Their vectors below the diagonal, and R from there up.
  Tensor scales;
};

/// The QR factorization, as `geqrf` gives it.
Reflections factorQr(Tensor a);
/// `Q @ x` or, with `inverse`, `Q.T @ x`.
Tensor reflect(Tensor x, const Reflections& q, bool inverse);
/// The first columns of Q.
Tensor columnsOf(const Reflections& q, Size count);

}  // namespace jit2onnx
