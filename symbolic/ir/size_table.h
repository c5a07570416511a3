#pragma once

// How symbolic sizes are stored. Rules need only size.h.

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/ir/interval.h"
#include "symbolic/ir/size.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

struct Block;

/// No tensor that fits in memory is longer, and no loop makes more trips.
inline constexpr int64_t kLongestAxis = int64_t{1} << 48;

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
  double magnitude = 0;  // See Polynomial.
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
  /// Of the sum as mathematics has it, which the int64 equals only if it does not wrap.
  Interval bounds;
  /// How large it gets while counts of elements, and their products, stay below 2^31. By the bounds
  /// alone, any product of two sizes could wrap, and no reshape would simplify.
  double magnitude;
  /// The least offset with which it is the size of a tensor on the current path, if there is one.
  mutable std::optional<int64_t> axisOffset;
  int id;
  const Block* block;
};

/// Owns the symbolic sizes of one export.
class SizeTable {
 public:
  /// `bounds` are the caller's to fill in; `magnitude`, `id` and `block` are not.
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
Size freeValue(Tensor tensor, Interval bounds = {});
/// Whether computing it may overflow. If so, only what holds modulo 2^64 is known of it.
bool mayWrap(Size size);
/// Whether adding the two may overflow.
bool sumMayWrap(Size a, Size b);
/// Bounds that hold on every path.
Interval boundsOf(Size size);
Size sizeOf(const Atom& atom);
/// The atom that `size` consists of, or null if it is anything more.
const Atom* soleAtom(Size size);
/// How deeply nested the innermost block is that `size` depends on.
int depthOf(Size size);

}  // namespace jit2onnx
