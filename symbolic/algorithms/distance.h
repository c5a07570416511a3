#pragma once

// Distances between vectors, for the operators and losses that compare embeddings.

#include "symbolic/emit/scalar.h"

namespace jit2onnx {

/// The `p`-norm over the last axis, for any `p`: 0 counts the nonzero elements.
Tensor lastAxisNorm(Tensor x, double p);
/// `torch.pairwise_distance`.
Tensor pairwiseDistance(Tensor a, Tensor b, double p, const Scalar& epsilon);

}  // namespace jit2onnx
