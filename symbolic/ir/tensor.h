#pragma once

#include <optional>
#include <vector>

#include "symbolic/ir/dtype.h"
#include "symbolic/ir/size.h"

namespace jit2onnx {

struct TensorInfo;

/// The ONNX type of a value. For a sequence or an optional, `dtype` and `dims` are its elements'.
struct TensorType {
  enum class Container : uint8_t { None, Sequence, Optional };
  using Dims = std::vector<std::optional<Size>>;

  DType dtype = DType::Float32;
  std::optional<Dims> dims = std::nullopt;  // Absent if the rank is unknown.
  Container container = Container::None;

  static TensorType of(DType dtype, const Shape& shape) {
    return {dtype, Dims(shape.begin(), shape.end())};
  }
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// A handle on an immutable value of the graph under construction. Empty stands for None.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(TensorInfo* info) : info_(info) {}

  explicit operator bool() const { return info_ != nullptr; }
  /// Whether both are the same value of the graph. For elementwise comparison, see `equal`.
  bool is(Tensor other) const { return info_ == other.info_; }

  DType dtype() const;
  const TensorType& type() const;
  bool isSequence() const { return type().container == TensorType::Container::Sequence; }
  /// Whether its content is known at export time, as a weight's is.
  bool isConstant() const;

  bool hasRank() const;
  /// These refuse if the rank is known only at run time.
  const Shape& shape() const;
  int64_t rank() const { return static_cast<int64_t>(shape().size()); }
  Size size(int64_t axis) const;
  Size numel() const { return product(shape()); }

  TensorInfo& info() const;

 private:
  TensorInfo* info_ = nullptr;
};

using Tensors = std::vector<Tensor>;

/// Counts a negative axis from the end. As in PyTorch, a 0-d tensor accepts axes 0 and -1.
int64_t wrapAxis(int64_t axis, int64_t rank);

}  // namespace jit2onnx
