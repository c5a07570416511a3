#include "symbolic/emit/layers.h"

#include <algorithm>
#include <numbers>

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/moments.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {

namespace {

Shape batchOf(Tensor x) {
  return {x.shape().begin(), x.shape().end() - std::min<int64_t>(x.rank(), 2)};
}

/// So that MatMul need not broadcast a batch axis of 1 against one of 0.
Tensor expandedWhereBatchMayBeEmpty(Tensor x, const Shape& batch) {
  const Shape given = withRank(x, std::ssize(batch) + 2).shape();
  Shape shape = given;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (shape[i] == 1 && !provablyPositive(batch[i])) shape[i] = batch[i];
  }
  return shape == given ? x : expand(x, shape);
}

}  // namespace

Tensor matmul(Tensor a, Tensor b) {
  if (!a.hasRank() || !b.hasRank()) return op("MatMul", {a, b});
  requireAs(RefusalKind::Misfit, a.rank() > 0 && b.rank() > 0,
            "a matrix product does not take a 0-d tensor");
  const Shape batch = broadcast(batchOf(a), batchOf(b));
  Shape shape = batch;
  if (a.rank() > 1) shape.push_back(a.size(-2));
  if (b.rank() > 1) shape.push_back(b.size(-1));
  require(a.dtype() == b.dtype(), "it multiplies ", a.dtype(), " by ", b.dtype(),
          "; convert both to one dtype");
  if (a.numel() == 0 || b.numel() == 0) return full(shape, 0, a.dtype());
  const bool guardsEmpty = hasFault(Fault::EmptyMatMul);
  const bool avoidsFusion = a.dtype() == DType::Float64 && hasFault(Fault::Float64MatMulFused);
  const bool mayBeEmpty = !provablyPositive(a.numel()) || !provablyPositive(b.numel());
  if (avoidsFusion || (guardsEmpty && mayBeEmpty)) {
    if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
    if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  }
  if (guardsEmpty && b.rank() > 2) {
    a = expandedWhereBatchMayBeEmpty(a, batch);
    b = expandedWhereBatchMayBeEmpty(b, batch);
    // When the inner size is 0, the faulty kernel takes the result's batch from the left operand
    // alone.
    if (!provablyPositive(a.size(-1)) && a.rank() >= b.rank() && batchOf(a) != batch) {
      Shape whole = batch;
      whole.insert(whole.end(), {a.size(-2), a.size(-1)});
      a = expand(a, whole);
    }
  }
  Tensor result;
  if (avoidsFusion) {
    // An extra axis keeps it apart from its neighbours.
    const int64_t rank = std::ssize(shape) + 1;
    shape.insert(shape.begin(), 1);
    result = squeeze(shapedOp("MatMul", {withRank(a, rank), withRank(b, rank)}, {}, shape), {0});
  } else {
    result = shapedOp("MatMul", {a, b}, {}, shape);
  }
  // When the inner size is 0, it may zero only the first matrix of a batch.
  const Size inner = a.size(-1);
  if (!guardsEmpty || batch.empty() || provablyPositive(inner) ||
      std::ranges::count(shape, inner) > 0) {
    return result;
  }
  return where(isLess(0, inner).tensor(), result, 0);
}

Tensor linear(Tensor x, Tensor weight, Tensor bias) {
  const bool isGemm = x.hasRank() && x.rank() == 2 && weight.rank() == 2 && isFloating(x.dtype()) &&
                      (provablyPositive(weight.size(1)) || !hasFault(Fault::EmptyMatMul)) &&
                      (bias || opset() >= 11);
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
  return cast(centered / rootMeanSquare(centered, axes, epsilon), x.dtype());
}

Tensor layerNorm(Tensor x, int64_t count, Tensor weight, Tensor bias, const Scalar& epsilon) {
  // LayerNormalization keeps its statistics in float32, which is too coarse for doubles.
  if (opset() < 17 || !epsilon.known() || x.dtype() == DType::Float64 ||
      (hasFault(Fault::EmptyNormalization) &&
       !provablyPositive(weight ? weight.numel() : reducedCount(x, axisRange(-count, 0))))) {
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
  const Tensor wide = inMathType(x);
  return cast(wide * (op("Erf", {wide / std::numbers::sqrt2}) + 1) * 0.5, x.dtype());
}

}  // namespace jit2onnx
