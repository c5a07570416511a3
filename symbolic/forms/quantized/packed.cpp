#include "symbolic/forms/quantized/packed.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/layers.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/forms/quantized/quantize.h"
#include "symbolic/ir/constant.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

const Values& fieldsOf(const Value& packed, size_t count) {
  require(packed.is(Value::Group::Tuple) && packed.items()->size() == count,
          "its weights are packed in a form that is not supported");
  return *packed.items();
}

Value toTuple(const Ints& numbers) { return tuple({numbers.begin(), numbers.end()}); }

Ints toInts(const Value& numbers) {
  Ints all;
  for (const Value& number : numbers.elements()) all.push_back(number.scalar().integer());
  return all;
}

/// `x @ weight.T + bias` as float32, for quantized `x` and `weight`.
Tensor integerProduct(Tensor x, Tensor weight, Tensor bias) {
  const Quantization input = perTensorQuantizationOf(x);
  const Quantization how = quantizationOf(weight);
  require(how.axis == 0 && isInteger(how.zeroPoint.dtype()),
          "its weight must be quantized per tensor or per output, with whole zero points");
  Shape shape = x.shape();
  shape.back() = weight.size(0);
  const Tensor sums =
      shapedOp("MatMulInteger",
               {integersOf(x), transpose(integersOf(weight), 0, 1),
                cast(input.zeroPoint, input.integers), cast(how.zeroPoint, how.integers)},
               {}, shape);
  const Tensor y = cast(sums, DType::Float32) *
                   (cast(input.scale, DType::Float32) * cast(how.scale, DType::Float32));
  return bias ? y + bias : y;
}

}  // namespace

PackedLayer PackedLayer::from(const Value& packed) {
  const Values& fields = fieldsOf(packed, 8);
  return {.weight = fields[0].tensor(),
          .bias = fields[1].isNone() ? Tensor() : fields[1].tensor(),
          .mayReduceRange = fields[2].scalar().truth(),
          .stride = toInts(fields[3]),
          .padding = toInts(fields[4]),
          .outputPadding = toInts(fields[5]),
          .dilation = toInts(fields[6]),
          .groups = fields[7].scalar().integer()};
}

Value PackedLayer::toValue() const {
  return tuple({weight, bias, mayReduceRange, toTuple(stride), toTuple(padding),
                toTuple(outputPadding), toTuple(dilation), groups});
}

Tensor PackedLayer::dynamicLinear(Tensor x, bool reduceRange) const {
  if (!isQuantized(weight.dtype())) return linear(x, cast(weight, DType::Float32), bias);
  reduceRange &= mayReduceRange;
  const Tensor input = quantize(x, dynamicQuantization(x, DType::UInt8, reduceRange));
  // Seven bits cannot saturate, and int8 weights run faster.
  return reduceRange ? integerProduct(input, weight, bias) : integerLinear(input);
}

Tensor PackedLayer::integerLinear(Tensor x) const {
  return integerProduct(x, safeFromSaturation(weight), bias);
}

PackedTable PackedTable::from(const Value& packed) {
  const Values& fields = fieldsOf(packed, 4);
  return {fields[0].tensor(), fields[1].tensor(), fields[2].tensor(), fields[3].scalar().integer()};
}

Tensor PackedTable::rows(Tensor indices) const {
  indices = cast(indices, DType::Int64);
  const auto at = [&](Tensor table) { return cast(take(table, 0, indices), DType::Float32); };
  Tensor integers = at(bytes);
  if (bits < 8) {
    const double base = 1 << bits;
    std::vector<double> places = {1};
    while (std::ssize(places) < 8 / bits) places.push_back(places.back() * base);
    const Tensor shifted = floor(unsqueeze(integers, {-1}) / constant(places, DType::Float32));
    integers = flatten(shifted - (floor(shifted / base) * base), -2);
  }
  return (integers * unsqueeze(at(scales), {-1})) + unsqueeze(at(offsets), {-1});
}

}  // namespace jit2onnx
