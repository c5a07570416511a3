// Convolutions, pools, norms and quantization, in forms that a runtime lacks or gets wrong.

#include "passes/legalize/expansions/remedy.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {
namespace {

/// The attributes of a window on one axis, for the second of two.
Attributes behindUnitAxis(Attributes attributes) {
  for (Attribute& attribute : attributes) {
    auto* values = std::get_if<Ints>(&attribute.content);
    if (values == nullptr) continue;
    const bool isPadding = attribute.name.find("pad") != std::string::npos;
    *values = values->size() == 2 ? Ints{0, values->front(), 0, values->back()}
                                  : Ints{isPadding ? 0 : 1, values->front()};
  }
  return attributes;
}

Tensors poolOfTwoAxes(const Candidate& node) {
  if (node.inputs[0].rank() != 3 || node.results.size() > 1) return {};
  Shape shape = node.shape();
  shape.insert(shape.begin() + 2, 1);
  const Tensor image = unsqueeze(node.inputs[0], {2});
  return {squeeze(shapedOp(node.type, {image}, behindUnitAxis(node.attributes), shape), {2})};
}

Tensors transposedNow(const Candidate& node) {
  const Tensor weight = node.inputs[1];
  if (node.integer("transB", 0) == 0 || !weight.isConstant() || weight.size(0) != weight.size(1))
    return {};
  Tensors inputs = node.inputs;
  inputs[1] = transpose(weight, 0, 1);
  Attributes attributes = node.attributes;
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "transB"; });
  return {op("Gemm", inputs, attributes)};
}

Tensors normOfImage(const Candidate& node) {
  const Tensor x = node.inputs[0];
  if (x.rank() == 4) return {};
  Tensors inputs = node.inputs;
  inputs[0] = unsqueeze(flatten(x, 2), {2});
  // The Max keeps the reshapes around a group norm from being fused with it again.
  const Tensor normalized = node.with(inputs)[0];
  return {reshape(op("Max", {normalized, normalized}), x.shape())};
}

Tensors productByColumn(const Candidate& node) {
  const Tensor vector = node.inputs[1];
  if (!vector.isConstant() || vector.rank() != 1) return {};
  return {squeeze(node.with({node.inputs[0], unsqueeze(vector, {1})})[0], {-1})};
}

Tensors halfOfWholeSpectrum(const Candidate& node) {
  if (node.integer("onesided", 0) == 0) return {};
  const Shape half = node.shape();
  const Tensor whole = shapedOp("DFT", node.inputs, {}, {half[0], node.inputs[0].size(1), 2});
  return {narrow(whole, 1, 0, half[1])};
}

Tensors refuseAsymmetric(const Candidate& node) {
  const bool isSymmetric =
      node.hasInput(2) ? node.inputs[2].dtype() == DType::Int8 && isFilledWith(node.inputs[2], 0)
                       : node.type == "DequantizeLinear";
  requireOfTarget(isSymmetric, " takes only quantization to int8 with a zero point of 0");
  return {};
}

}  // namespace

std::span<const Remedy> remediesForLayers() {
  static constexpr auto kRemedies = std::to_array<Remedy>({
      {Fault::PoolLacksOneAxis, "AveragePool MaxPool", poolOfTwoAxes},
      {Fault::SquareWeightsPackedOnce, "Gemm", transposedNow},
      {Fault::VectorProductKeepsSize, "MatMul", productByColumn},
      {Fault::NormOfImagesOnly, "InstanceNormalization", normOfImage},
      {Fault::DftLacksOneSide, "DFT", halfOfWholeSpectrum},
      {Fault::SymmetricQuantizationOnly, "DequantizeLinear QuantizeLinear", refuseAsymmetric},
  });
  return kRemedies;
}

}  // namespace jit2onnx
