#include "passes/compress/weight_data.h"

#include <ATen/ops/empty.h>

#include <mutex>

#include "passes/compress/rounding.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/constant_data.h"
#include "symbolic/ir/draft.h"

namespace jit2onnx {
namespace {

/// With the blocks along its rows.
template <typename T>
Strided<T> viewOf(const at::Tensor& matrix, int64_t axis) {
  return {static_cast<T*>(matrix.data_ptr()), matrix.stride(1 - axis), matrix.stride(axis)};
}

/// One pass makes both parts. The scales wait here for the writer, which asks for them next.
class Recipe {
 public:
  Recipe(Tensor matrix, int64_t axis, const Rounding& how)
      : matrix_(matrix.info().constant), shape_(valuesOf(matrix.shape())), axis_(axis), how_(how) {}

  Ints shapeOfScales() const {
    Ints shape = shape_;
    shape[axis_] = (shape[axis_] + how_.block - 1) / how_.block;
    return shape;
  }

  at::Tensor integers() {
    const std::scoped_lock lock(mutex_);
    return run();
  }

  at::Tensor scales() {
    const std::scoped_lock lock(mutex_);
    if (!scales_.defined()) run();
    return std::exchange(scales_, {});
  }

 private:
  at::Tensor run() {
    const at::Tensor values = matrix_->compute().resolve_neg().to(at::kFloat);
    at::Tensor integers = at::empty(shape_, at::kChar);
    scales_ = at::empty(shapeOfScales(), at::kFloat);
    roundRows(viewOf<const float>(values, axis_), shape_[1 - axis_], shape_[axis_], how_,
              viewOf<int8_t>(integers, axis_), viewOf<float>(scales_, axis_));
    return integers;
  }

  std::shared_ptr<const Constant> matrix_;
  Ints shape_;
  int64_t axis_;
  Rounding how_;
  std::mutex mutex_;
  at::Tensor scales_;
};

Tensor derivedFrom(Tensor origin, const char* suffix, DType dtype, const Ints& shape,
                   std::function<at::Tensor()> compute) {
  const std::string& name = weightNameOf(origin);
  Constant content = {std::move(compute), (name.empty() ? "constant" : name) + suffix,
                      sourceOf(origin)};
  return draft().addConstant(dtype, shape, std::make_shared<Constant>(std::move(content)));
}

}  // namespace

const std::string& weightNameOf(Tensor x) {
  static const std::string kNone;
  return x.isConstant() ? x.info().constant->weightName : kNone;
}

Magnitude measure(Tensor x) {
  at::Tensor values = knownValue(x).resolve_neg();
  if (values.numel() == 0) return {};
  // The order does not matter, and ATen would copy a transposed matrix.
  if (values.is_non_overlapping_and_dense()) values = values.as_strided({values.numel()}, {1});
  const auto [least, most] = values.aminmax();
  const double largest = std::max(-least.item<double>(), most.item<double>());
  if (std::isfinite(largest)) return {largest};
  return {values.nan_to_num(0, 0, 0).abs_().max().item<double>(), false};
}

Rounded rounded(Tensor matrix, int64_t axis, const Rounding& how) {
  const auto recipe = std::make_shared<Recipe>(matrix, axis, how);
  return {derivedFrom(matrix, "", DType::Int8, valuesOf(matrix.shape()),
                      [recipe] { return recipe->integers(); }),
          derivedFrom(matrix, "_scale", DType::Float32, recipe->shapeOfScales(),
                      [recipe] { return recipe->scales(); }),
          how.block};
}

Tensor packedInPairs(Tensor integers) {
  const int64_t half = integers.size(1).value() / 2;
  return derivedFrom(integers, "", DType::UInt8, {integers.size(0).value(), half},
                     [half, whole = integers.info().constant] {
                       const at::Tensor steps = whole->compute().add(8).view(at::kByte);
                       return steps.narrow(1, 0, half).add(steps.narrow(1, half, half), 16);
                     });
}

}  // namespace jit2onnx
