#pragma once

// The singular value decomposition, by Jacobi rotations in float64.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// `a @ transposed(basis) == transposed(images)`, where `basis` is orthonormal and the rows of
/// `images` are orthogonal. Their lengths are the singular values, in no order, and then zeros.
struct OrthogonalImages {
  Tensor images;
  Tensor basis;
};

/// Both results are float64.
OrthogonalImages orthogonalImages(Tensor a);
/// `a == u @ diag(values) @ vh`, in float64. Each pair of vectors may have either sign.
struct SingularFactors {
  Tensor u;
  Tensor values;
  Tensor vh;
};
/// With `square`, both matrices are filled up to be so.
SingularFactors factorSvd(Tensor a, bool square);
/// In descending order, and in the dtype of `a`.
Tensor singularValues(Tensor a);

}  // namespace jit2onnx
