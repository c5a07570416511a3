// Sums, products and concatenation of quantized tensors.

#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

/// A result's real values, and how it is to be quantized.
struct Pending {
  Tensor values;
  Quantization how;
};

Tensor wide(Tensor x) { return cast(x, DType::Float64); }

Pending ofTensors(Call& call, const std::function<Tensor(Tensor, Tensor)>& combine) {
  const Tensor a = call.tensor("qa");
  return {combine(dequantize(a), dequantize(call.tensor("qb"))), requestedQuantization(call, a)};
}

/// The number is rounded to whole steps, and moves the zero point. If that would leave the range
/// of the integers, the zero point stays at its end and the scale grows.
Pending plusNumber(Tensor x, Tensor number) {
  const Quantization how = perTensorQuantizationOf(x);
  const Tensor lowest = wide(lowestValue(how.integers));
  const Tensor highest = wide(highestValue(how.integers));
  const Tensor steps = round(number / how.scale);
  const Tensor moved = wide(how.zeroPoint) - steps;
  const Tensor growth = (maximum(highest, moved) - minimum(lowest, moved)) / (highest - lowest);
  return {dequantize(x) + cast(steps * how.scale, DType::Float32),
          {how.integers, growth * how.scale,
           cast(minimum(maximum(moved, lowest), highest), DType::Int64)}};
}

/// The number goes into the scale. A negative one also mirrors the integers.
Pending timesNumber(Tensor x, Tensor number) {
  const Quantization how = perTensorQuantizationOf(x);
  const Tensor mirrored = cast(highestValue(how.integers), DType::Int64) +
                          cast(lowestValue(how.integers), DType::Int64) - how.zeroPoint;
  const Tensor isZero = equal(number, 0);
  return {dequantize(x) * cast(number, DType::Float32),
          {how.integers, where(isZero, 1, abs(number) * how.scale),
           where(isZero, 0, where(number < 0, mirrored, how.zeroPoint))}};
}

Pending ofNumber(Call& call, Pending (*combine)(Tensor, Tensor)) {
  require(!call.has("out"), "it changes the scale of its `out` tensor; use the form without one");
  return combine(call.tensor("qa"), call.scalar("b").tensor(DType::Float64));
}

Pending add(Call& call) {
  return call.has("qb") ? ofTensors(call, std::plus()) : ofNumber(call, plusNumber);
}

Pending multiply(Call& call) {
  return call.has("qb") ? ofTensors(call, std::multiplies()) : ofNumber(call, timesNumber);
}

Pending concatenate(Call& call) {
  const Value joined = floatOperator(
      "aten::cat",
      {{"tensors", mapTensors(call.value("qx"), dequantize)}, {"dim", call.value("dim")}});
  return {joined.tensor(), requestedQuantization(call, call.tensors("qx").at(0))};
}

Symbolic quantizing(Pending (*compute)(Call&), bool relu) {
  return [=](Call& call) {
    const auto [values, how] = compute(call);
    return relu ? quantizeRectified(values, how) : quantize(values, how);
  };
}

}  // namespace

void addQuantizedArithmetic(Registry& rules) {
  for (const auto& [name, compute] : {std::pair("add", &add),
                                      {"add_scalar", &add},
                                      {"mul", &multiply},
                                      {"mul_scalar", &multiply},
                                      {"cat", &concatenate}}) {
    for (const bool relu : {false, true}) {
      const std::string full = message("quantized::", name, relu ? "_relu" : "");
      addQuantized(rules, full, quantizing(compute, relu)).pointwise();
      addQuantized(rules, full + "_out", quantizing(compute, relu));
    }
  }
  addQuantized(rules, "quantized::matmul",
               quantizing([](Call& call) { return ofTensors(call, matmul); }, false));
}

}  // namespace jit2onnx
