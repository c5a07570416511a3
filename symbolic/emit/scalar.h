#pragma once

#include <concepts>
#include <variant>

#include "symbolic/ir/tensor.h"

namespace jit2onnx {

/// A TorchScript `int`, `float` or `bool`, known now or only at run time.
class Scalar {
 public:
  Scalar(Size value) : content_(value) {}
  Scalar(double value) : content_(value) {}
  template <std::integral T>
  Scalar(T value) : content_(Size(value)) {}
  template <std::same_as<bool> T>
    requires std::integral<T>
  Scalar(T value) : content_(value) {}
  /// The number in a tensor of one element, as `Tensor.item()` gives it.
  static Scalar of(Tensor x);

  /// Int64, Float64 or Bool.
  DType dtype() const;
  bool known() const;
  /// Whether it is known to be `value`.
  bool is(double value) const { return known() && real() == value; }
  /// Whether both are the same number on every run.
  bool sameAs(const Scalar& other) const;

  /// These three refuse a run-time number.
  double real() const;
  int64_t integer() const { return size().value(); }
  bool truth() const { return real() != 0; }

  /// As Python's `int`, `float` and `bool` convert.
  Size size() const;
  Scalar to(DType dtype) const;
  /// A 0-d tensor.
  Tensor tensor(DType dtype) const;
  Tensor tensor() const { return tensor(dtype()); }

  /// How deeply nested the innermost block is that it depends on.
  int depth() const;

 private:
  std::variant<bool, Size, double, Tensor> content_;
};

}  // namespace jit2onnx
