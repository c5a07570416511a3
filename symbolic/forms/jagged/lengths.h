#pragma once

// The length of a jagged axis is a Size that stands for another number in each sequence. Arithmetic
// on it works as on any Size, so `n + 1` is the length of another jagged axis, and equal lengths
// are equal structures. It never becomes one number in the graph: `toTensor` refuses it.

#include <functional>
#include <optional>
#include <string>

#include "symbolic/emit/jagged_guards.h"

namespace jit2onnx {

/// The length of the sequences between these offsets, which run from 0 to `total`. `origin` tells
/// the user which axis that is. Equal offsets give the same length.
Size jaggedLength(Tensor offsets, Size total, const std::string& origin);
/// The length of new sequences, given each one's.
Size jaggedLengthFrom(Tensor lengths, const std::string& origin);
/// The same, given offsets that may start anywhere.
Size jaggedLengthBetween(Tensor offsets, const std::string& origin);

/// `size`, with each atom replaced by what `replacement` gives for it, if anything.
Size substituted(Size size, const std::function<std::optional<Size>(Size atom)>& replacement);
/// Whether both are equal in every sequence. It sees more than `==`, as for `x[1:]` and `x[:-1]`.
bool isSameLength(Size a, Size b);
/// What `size` is in one sequence.
Size sizeAt(Size size, Size sequence);

Size sequenceCount(Size length);
Size totalOf(Size length);
/// One entry for each sequence, and for the offsets one more.
Tensor lengthsOf(Size length);
Tensor offsetsOf(Size length);
/// For each of the `totalOf` elements: its sequence, and its position in that sequence.
Tensor sequenceIndices(Size length);
Tensor positionsInSequences(Size length);
/// The indices of the sequences that are not empty.
Tensor filledSequences(Size length);

}  // namespace jit2onnx
