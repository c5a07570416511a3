#include "symbolic/algorithms/random.h"

#include "symbolic/emit/builder.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// Empty if the target lacks the operator.
Tensor nativeDraws(const std::string& type, const Shape& shape, DType dtype) try {
  if (shape.empty() || !allKnown(shape)) {
    return shapedOp(type + "Like", {full(shape, 0, dtype)}, {}, shape);
  }
  return shapedOp(type, {}, {{"shape", valuesOf(shape)}, {"dtype", dtype}}, shape);
} catch (const Refusal& refusal) {
  if (refusal.kind() != RefusalKind::Target || opset() < 12) throw;
  return {};
}

/// Dropout tosses a coin for each bit. The number is then multiplied by an odd one, modulo its
/// range, so that its leading bits depend on all the coins: a runtime may seed each call in turn,
/// which makes one coin alike from call to call.
Tensor uniformByCoins(const Shape& shape, DType dtype) {
  requireAs(RefusalKind::Target, supports("Dropout", DType::Float32),
            builder().settings().target.title, " has no operator that draws such random numbers");
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  const int bits = dtype == DType::Float64 ? 53 : 24;
  const int64_t range = int64_t{1} << bits;
  Ints weights;
  for (int bit = 0; bit < bits; ++bit)
    weights.push_back(static_cast<int64_t>((kOdd << bit) % static_cast<uint64_t>(range)));
  const Shape coins = {product(shape), bits};
  const Tensor heads = shapedOp("Dropout",
                                {full(coins, 1, DType::Float32), constant(0.5, DType::Float32),
                                 constant(1, DType::Bool)},
                                {}, coins) > 0;
  const Tensor total = matmul(cast(heads, DType::Int64), unsqueeze(constant(weights), {1}));
  return reshape(cast(total - (total / range * range), dtype) / range, shape);
}

DType drawnType(DType dtype) {
  require(!isComplex(dtype), "complex random numbers are not supported");
  return dtype == DType::Float64 ? dtype : DType::Float32;
}

}  // namespace

Tensor uniformDraws(const Shape& shape, DType dtype) {
  const Tensor draws = nativeDraws("RandomUniform", shape, drawnType(dtype));
  return draws ? draws : uniformByCoins(shape, drawnType(dtype));
}

Tensor normalDraws(const Shape& shape, DType dtype) {
  if (const Tensor draws = nativeDraws("RandomNormal", shape, drawnType(dtype))) return draws;
  // The Box-Muller transform.
  const Tensor radius = sqrt(log(1 - uniformDraws(shape, dtype)) * -2);
  return radius * op("Sin", {uniformDraws(shape, dtype) * (2 * std::numbers::pi)});
}

}  // namespace jit2onnx
