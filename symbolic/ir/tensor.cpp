#include "symbolic/ir/tensor.h"

#include <algorithm>

#include "symbolic/ir/graph.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {

TensorInfo& Tensor::info() const {
  require(info_ != nullptr, "a tensor was expected, and None was found");
  return *info_;
}

DType Tensor::dtype() const { return info().type.dtype; }
const TensorType& Tensor::type() const { return info().type; }
bool Tensor::isConstant() const { return info().constant != nullptr; }
bool Tensor::hasRank() const { return type().dims.has_value() && !isSequence(); }

const Shape& Tensor::shape() const {
  require(hasRank(),
          "it needs the rank of a tensor whose rank depends on the input (after squeeze on a free "
          "axis, or a branch whose sides differ); reshape that tensor first");
  return info_->shape;
}

Size Tensor::size(int64_t axis) const {
  if (rank() == 0) refuseAs(RefusalKind::BadAxis, "a 0-d tensor has no axis");
  return shape()[wrapAxis(axis, rank())];
}

int64_t wrapAxis(int64_t axis, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (axis < -count || axis >= count) {
    refuseAs(RefusalKind::BadAxis, "axis ", axis, " is out of range for a tensor of rank ", rank);
  }
  return axis < 0 ? axis + count : axis;
}

}  // namespace jit2onnx
