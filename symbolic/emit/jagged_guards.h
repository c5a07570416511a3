#pragma once

// Tells jagged tensors and lengths from dense ones, and keeps them out of emitted nodes.
// symbolic/forms/jagged makes them, and computes with them.

#include <string>

#include "symbolic/emit/value.h"

namespace jit2onnx {

struct Atom;
struct Node;

/// The placeholder of a jagged length. It holds the offsets and the total.
inline constexpr auto kJaggedLengthNode = "JaggedLength";
/// That node, if the atom is a jagged length. Either may be null.
const Node* lengthNodeOf(const Atom* atom);

/// The jagged lengths that `size` is computed from.
Shape sourcesOf(Size size);
/// Which axis that is, for the user.
std::string originOf(Size length);

inline bool isJagged(Size size) { return !size.known() && !sourcesOf(size).empty(); }
bool isJagged(Tensor x);
/// Whether it is a jagged tensor or length, or a list with one.
bool isJagged(const Value& value);

/// Refuses a jagged tensor. It guards what only dense ones can do.
void requireDense(Tensor x);
/// Refuses if the atom is a jagged length.
void requireOneNumber(const Atom& atom);

}  // namespace jit2onnx
