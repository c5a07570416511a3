#include "symbolic/build/layers.h"

#include <numbers>

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/reduce.h"
#include "symbolic/build/shapes.h"
#include "symbolic/core/op.h"

namespace jit2onnx {

Tensor matmul(Tensor a, Tensor b) {
  if (!a.hasRank() || !b.hasRank()) return op("MatMul", {a, b});
  const auto batchOf = [](Tensor x) {
    return Shape(x.shape().begin(), x.shape().end() - std::min<int64_t>(x.rank(), 2));
  };
  Shape shape = broadcast(batchOf(a), batchOf(b));
  if (a.rank() > 1) shape.push_back(a.size(-2));
  if (b.rank() > 1) shape.push_back(b.size(-1));
  return shapedOp("MatMul", {a, b}, {}, shape);
}

Tensor linear(Tensor x, Tensor weight, Tensor bias) {
  const bool isGemm = x.hasRank() && x.rank() == 2 && weight.rank() == 2 && isFloating(x.dtype()) &&
                      provablyPositive(weight.size(1)) && (bias || opset() >= 11);
  if (isGemm) return op("Gemm", {x, weight, bias}, {{"transB", 1}});
  const Tensor y = matmul(x, transpose(weight, 0, -1));
  return bias ? y + bias : y;
}

Tensor affine(Tensor x, Tensor weight, Tensor bias) {
  if (weight) x = x * cast(weight, x.dtype());
  return bias ? x + cast(bias, x.dtype()) : x;
}

Tensor standardize(Tensor x, const Ints& axes, const Scalar& epsilon) {
  // With no elements to average over there are none to normalize, so a bare ReduceMean will do.
  const Tensor wide = cast(x, mathType(x.dtype()));
  const Tensor centered = wide - reduce("ReduceMean", wide, axes, true);
  const Tensor variance = reduce("ReduceMean", pow(centered, 2), axes, true);
  return cast(centered / sqrt(variance + epsilon), x.dtype());
}

Tensor layerNorm(Tensor x, int64_t count, Tensor weight, Tensor bias, const Scalar& epsilon) {
  // LayerNormalization keeps its statistics in float32, which is too coarse for doubles.
  if (opset() < 17 || !epsilon.known() || x.dtype() == DType::Float64) {
    return affine(standardize(x, axisRange(-count, 0), epsilon), weight, bias);
  }
  const DType dtype = x.dtype();
  const Tensor scale =
      weight ? cast(weight, dtype) : full({x.shape().end() - count, x.shape().end()}, 1, dtype);
  return op("LayerNormalization", {x, scale, bias ? cast(bias, dtype) : bias},
            {{"axis", -count}, {"epsilon", epsilon.real()}});
}

Tensor gelu(Tensor x) {
  if (opset() >= 20) return op("Gelu", {x});
  return x * (op("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
}

}  // namespace jit2onnx
