#pragma once

// Sorting and searching. NaN is above every number, and equal elements keep their order.

#include <functional>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Ranked {
  Tensor values;
  Tensor indices;
};

/// The `count` largest, or smallest, elements along `axis`, the most extreme first.
Ranked topK(Tensor x, int64_t axis, Size count, bool largest);
/// The same at less cost, where `x` holds no NaN.
Ranked topKOfNumbers(Tensor x, int64_t axis, Size count, bool largest);
Ranked sortAlong(Tensor x, int64_t axis, bool descending = false);
/// Refuses unless equal elements keep their order on an axis of this length in the target, too.
void needStableSort(Size length);

/// For each value, how many leading elements on the last axis of `sorted` precede it, by binary
/// search. `sorted` is 1-d, or matches `values` on all other axes.
Tensor partitionPoint(Tensor sorted, Tensor values,
                      const std::function<Tensor(Tensor element, Tensor value)>& precedes);
/// `torch.searchsorted`.
Tensor searchSorted(Tensor sorted, Tensor values, bool right);

}  // namespace jit2onnx
