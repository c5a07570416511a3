#pragma once

// What is true of ONNX's operators in every runtime, and is not in their schemas.

#include <cstddef>
#include <string_view>

namespace jit2onnx {

/// Whether the result has the shape that all the inputs broadcast to.
bool broadcasts(std::string_view type);
/// Whether the result has the highest rank among the inputs.
bool keepsRank(std::string_view type);
/// Whether two equal nodes of this type may give different results.
bool isRandomOperator(std::string_view type);
/// Whether it only moves elements, as the nodes of a write through a view do.
bool onlyMovesElements(std::string_view type);
/// Whether it does arithmetic, so that its results depend on the kind of dtype that it runs in.
/// One that only moves or compares values may run in any dtype that represents them.
bool doesArithmetic(std::string_view type);
/// Whether the content of that input, and not just its shape, decides the shape of a result.
bool shapesResult(std::string_view type, size_t input);

}  // namespace jit2onnx
