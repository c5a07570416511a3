#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <span>
#include <vector>

namespace jit2onnx {

struct Polynomial;

/// An int64 that is either a number or an expression over run-time values, such as `2 * batch + 1`.
/// Arithmetic on sizes simplifies and emits nothing; nodes appear only when one becomes a tensor.
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T value) : offset_(static_cast<int64_t>(value)) {}
  Size(const Polynomial* symbolic, int64_t offset) : symbolic_(symbolic), offset_(offset) {}

  bool known() const { return symbolic_ == nullptr; }
  /// Refuses if the size is known only at run time.
  int64_t value() const;

  /// `==` means provably equal, so `!=` means that the two may differ, not that they do.
  friend bool operator==(const Size&, const Size&) = default;
  /// Ask `provablyAtMost` now, or `isLess` at run time.
  friend void operator<=>(const Size&, const Size&) = delete;

  const Polynomial* symbolic() const { return symbolic_; }
  int64_t offset() const { return offset_; }

 private:
  const Polynomial* symbolic_ = nullptr;
  int64_t offset_ = 0;
};

using Shape = std::vector<Size>;
using Ints = std::vector<int64_t>;

inline constexpr int64_t kMaxInt = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kMinInt = std::numeric_limits<int64_t>::min();

Size operator+(Size a, Size b);
Size operator-(Size a, Size b);
Size operator-(Size a);
Size operator*(Size a, Size b);
/// Python's `//` and `%`.
Size floorDiv(Size a, Size b);
Size floorMod(Size a, Size b);
Size ceilDiv(Size a, Size b);
Size min(Size a, Size b);
Size max(Size a, Size b);
/// The size of an axis on which sizes `a` and `b` are broadcast together.
Size broadcast(Size a, Size b);
Shape broadcast(const Shape& a, const Shape& b);
Size product(std::span<const Size> sizes);

/// Whether `a <= b` holds for every input.
bool provablyAtMost(Size a, Size b);
inline bool provablyNonNegative(Size a) { return provablyAtMost(0, a); }
inline bool provablyPositive(Size a) { return provablyAtMost(1, a); }
bool provablyDiffer(Size a, Size b);

bool allKnown(std::span<const Size> sizes);
/// Refuses unless all are known.
Ints valuesOf(std::span<const Size> sizes);
Shape toShape(const Ints& sizes);

std::ostream& operator<<(std::ostream& out, const Size& size);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace jit2onnx
