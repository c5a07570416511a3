#pragma once

// What the families of view operators share.

#include "symbolic/registry/registry.h"

namespace jit2onnx {

/// The symbolic of a view, as that of its `_copy` twin.
Symbolic copying(const Symbolic& view);
/// Registers the view `name` and its twin `name_copy`, which both take those other forms of tensor.
/// Returns the view's rule, to be tagged.
Rule& addViewAndCopy(Registry& rules, const std::string& name, const Symbolic& symbolic,
                     const std::vector<FormAdapter>& adapters);

/// Passes on a view that keeps the order of the elements of `self`. One that is all of `self` is
/// marked as such, so that it is still known to be contiguous.
Tensor viewOfSelf(Call& call, Tensor view);

/// `torch.atleast_1d`, `atleast_2d` and `atleast_3d`.
Tensor atLeast(Tensor x, int64_t rank);
/// `torch.meshgrid` with "ij" indexing.
Tensors grids(Tensors vectors);
/// The tensors in the dtype that PyTorch gives their concatenation.
Tensors inCommonType(Tensors tensors);

}  // namespace jit2onnx
