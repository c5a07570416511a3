#pragma once

// Elementwise vocabulary. Operands broadcast. A number takes the dtype of the tensor beside it;
// two tensors must already have one dtype.

#include <optional>

#include "symbolic/emit/scalar.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// A tensor or a number.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(tensor) {}
  template <std::convertible_to<Scalar> T>
  Operand(T number) : number_(number) {}

  bool isTensor() const { return !number_; }
  DType dtype() const { return number_ ? number_->dtype() : tensor_.dtype(); }
  Tensor tensor(DType ifNumber) const { return number_ ? number_->tensor(ifNumber) : tensor_; }

 private:
  Tensor tensor_;
  std::optional<Scalar> number_;
};

Tensor cast(Tensor x, DType dtype);
/// `x` in the dtype in which PyTorch does arithmetic on it.
inline Tensor inMathType(Tensor x) { return cast(x, mathType(x.dtype())); }

/// On bools, `+` is "or" and `*` is "and", as in PyTorch.
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// Truncates on integers.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(Tensor x);
/// Python's `//` and `%`, and C's `fmod`.
Tensor floorDivide(const Operand& a, const Operand& b);
Tensor remainder(const Operand& a, const Operand& b);
Tensor fmod(const Operand& a, const Operand& b);
Tensor pow(const Operand& base, const Operand& exponent);

Tensor operator<(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor notEqual(const Operand& a, const Operand& b);

/// On bool tensors.
Tensor operator&(Tensor a, Tensor b);
Tensor operator|(Tensor a, Tensor b);
Tensor operator^(Tensor a, Tensor b);
Tensor operator~(Tensor x);

Tensor where(Tensor condition, const Operand& a, const Operand& b);
/// These propagate NaN.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);

Tensor abs(Tensor x);
/// -1, 0 or 1.
Tensor signOf(Tensor x);
Tensor floor(Tensor x);
Tensor ceil(Tensor x);
Tensor trunc(Tensor x);
/// Halves go to the even neighbour.
Tensor round(Tensor x);
Tensor sqrt(Tensor x);
Tensor exp(Tensor x);
Tensor log(Tensor x);
Tensor isNaN(Tensor x);
Tensor isInf(Tensor x);

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
/// The value that no other is below, or above: an infinity for the floating dtypes.
Tensor lowestValue(DType dtype);
Tensor highestValue(DType dtype);

}  // namespace jit2onnx
