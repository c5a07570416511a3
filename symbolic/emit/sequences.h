#pragma once

// Lists whose length is known only at run time. Indices are Python's, and must be in range.

#include <functional>

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// `element` is the type of the tensors, or for a list of numbers has no dims and is not a
/// sequence.
Sequence toSequence(const Values& items, const TensorType& element);
/// A list of tensors or numbers, which must not be empty, or a Sequence already.
Sequence toSequence(const Value& list);
/// The tensors that `make` gives for 0, 1, ..., count - 1.
Sequence generate(Size count, DType dtype, const std::function<Tensor(Size)>& make);

Size lengthOf(Sequence list);
Value elementAt(Sequence list, Size index);
/// `index` is between 0 and the length, both included.
Sequence inserted(Sequence list, Size index, const Value& element);
Sequence appended(Sequence list, const Value& element);
Sequence erased(Sequence list, Size index);
Sequence joined(Sequence front, Sequence back);
/// `count` elements from `start` on, `step` apart.
Sequence picked(Sequence list, Size start, Size count, Size step);

/// Concatenates or stacks a sequence of tensors.
Tensor concatSequence(Sequence list, int64_t axis, bool newAxis);
/// `lengths` is 1-d. Without it, the pieces have length 1 and lose the axis.
Sequence splitToSequence(Tensor x, int64_t axis, Tensor lengths = {});

}  // namespace jit2onnx
