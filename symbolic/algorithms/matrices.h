#pragma once

// Dense linear algebra on the last two axes, with any batch axes before them. ONNX has no
// factorizations, so each is a Loop that takes one step for each row or column.

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// Refuses a constant, so that LibTorch computes the result: with its own signs, and only once.
void leaveConstantToTorch(Tensor a);

Shape batchShape(Tensor matrices);
/// The shape of a batch of matrices of this size.
Shape matrixShape(Shape batch, Size rows, Size columns);
Tensor transposed(Tensor matrices);
Tensor identityMatrix(Size rows, Size columns, DType dtype);
/// An identity for each of these square matrices.
Tensor identityLike(Tensor matrices);
Tensor mainDiagonal(Tensor matrices);
/// True on and below the diagonal.
Tensor lowerMask(Tensor matrices);
/// Row `i` of the result is row `order[..., i]`.
Tensor permuteRows(Tensor matrices, Tensor order);

struct LuFactors {
  Tensor packed;  // L below the diagonal, whose own ones are left out, and U from there up.
  Tensor pivots;  // The row that each step exchanged with its own, counted from 0.
  Tensor order;   // L @ U is the input with its rows in this order.
};

/// Gaussian elimination with partial pivoting.
LuFactors factorLu(Tensor a);
/// Factors as PyTorch hands them out, with pivots that count from 1.
LuFactors fromLapack(Tensor packed, Tensor pivots);
/// LAPACK's `info`: the first true position along the last axis counted from 1, or else 0.
Tensor firstFailure(Tensor failed);
/// The `info` of an LU factorization.
Tensor singularityInfo(const LuFactors& factors);
/// The lower factor. Only the lower triangle of `a` is read.
Tensor factorCholesky(Tensor a);

/// PyTorch takes `b` for vectors if it is 1-d, or has the shape of `a` without the last axis.
bool holdsVectors(Tensor a, Tensor b);
/// Solves `a @ x = b`, reading only one triangle of `a`. Batch axes broadcast.
Tensor solveTriangular(Tensor a, Tensor b, bool upper, bool unitDiagonal = false);
/// Solves `a @ x = b`, given the factors of `a`.
Tensor solveFactored(const LuFactors& factors, Tensor b);
Tensor matrixInverse(Tensor a);

}  // namespace jit2onnx
