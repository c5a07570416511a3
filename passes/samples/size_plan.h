#pragma once

#include "passes/samples/samples.h"

namespace jit2onnx::checking {

/// Sizes to start from, in the order in which to try them until the model accepts one. Those of an
/// example come first, and then small ones, and then those that a deep network needs.
std::vector<Sizes> startingSizes(const Parameters& parameters, const Sizes& ofExample);

/// Whether the axis is named as a sum of others and of numbers, as "past+new" is.
bool isSum(const Parameters& parameters, const std::string& axis);

/// The sizes, with each such axis at the sum of its terms.
Sizes withSums(const Parameters& parameters, Sizes sizes);

/// The sizes with the height and width of images raised, since a deep network shrinks a small image
/// to a point and then leaves most of each kernel unused.
Sizes withRoomyImages(const Parameters& parameters, Sizes sizes);

/// Whether inputs of these sizes are few enough elements to make up.
bool isAffordable(const Parameters& parameters, const Sizes& sizes);

}  // namespace jit2onnx::checking
