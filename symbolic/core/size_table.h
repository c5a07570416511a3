#pragma once

// How symbolic sizes are stored. Rules need only size.h.

#include <map>
#include <utility>
#include <vector>

#include "symbolic/core/size.h"
#include "symbolic/core/tensor.h"

namespace jit2onnx {

struct Block;

/// Wide enough to hold any int64 exactly, and products of them approximately.
struct Interval {
  long double low;
  long double high;
};

/// A run-time integer that polynomial arithmetic cannot look into.
struct Atom {
  enum class Kind : uint8_t {
    Axis,    // The size of `tensor` along `axis`.
    Value,   // The content of the 0-d `tensor`.
    Opaque,  // `operands[0]`, which grew too large to keep expanding.
    FloorDiv,
    Min,
    Max,
    Broadcast,
  };
  Kind kind;
  Tensor tensor = {};
  int64_t axis = 0;
  std::vector<Size> operands = {};
  Interval bounds = {};
  int id = 0;
  const Block* block = nullptr;  // The innermost block that it depends on.
};

struct Term {
  std::vector<const Atom*> factors;  // Ordered by id.
  int64_t coefficient;
};

/// A sum of terms in canonical order. Interned, so equal expressions have equal addresses.
struct Polynomial {
  std::vector<Term> terms;
  Interval bounds;
  /// A lower bound that holds on the current path: no existing tensor has a negative size.
  mutable long double assumedLow;
  int id;
  const Block* block;
};

/// Owns the symbolic sizes of one export.
class SizeTable {
 public:
  /// `bounds` are the caller's to fill in; `id` and `block` are not.
  Size intern(Atom atom);
  /// Sorts and merges the terms.
  Size intern(std::vector<Term> terms, int64_t offset);

 private:
  std::map<Ints, Atom> atoms_;
  std::map<Ints, Polynomial> polynomials_;
};

/// The size of `tensor` along `axis`, about which nothing is known.
Size freeAxis(Tensor tensor, int64_t axis);
/// The content of a 0-d int64 tensor, known to lie within `bounds`.
Size freeValue(Tensor tensor, Interval bounds = {kMinInt, kMaxInt});
/// Bounds that hold on every path.
Interval boundsOf(Size size);
/// The atom that `size` consists of, or null if it is anything more.
const Atom* soleAtom(Size size);
/// How deeply nested the innermost block is that `size` depends on.
int depthOf(Size size);

}  // namespace jit2onnx
