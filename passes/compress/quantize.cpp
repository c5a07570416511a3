#include "passes/compress/quantize.h"

#include "passes/compress/settings.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/builder.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/rewriter.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

using enum Layer::Kind;

/// Kernels are faster on longer blocks, and the activations that they round by block are coarser.
/// So long rows of int8 get twice this, and small matrices of int4, which take little time, half.
constexpr int64_t kBlock = 64;
constexpr int64_t kLongRow = 512;
constexpr int64_t kSmallMatrix = int64_t{1} << 18;
/// Below these, the scales and the nodes outweigh what is saved.
constexpr int64_t kFewestElements = 1024;
constexpr int64_t kShortestRow = 8;
/// MatMulInteger sums in int32.
constexpr int64_t kLongestIntegerSum = (int64_t{1} << 31) / (int64_t{255} * 127);

bool isSet(const Node& node, std::string_view flag) {
  const auto* value = node.find<int64_t>(flag);
  return value != nullptr && *value != 0;
}

/// A matrix as the module holds it, and its axis that a layer sums or reads along.
struct Matrix {
  Tensor stored;
  int64_t axis;
};

Matrix matrixOf(const Node& node) {
  const bool isTable = node.type == "Gather";
  Matrix matrix = {node.inputs[isTable ? 0 : 1], isTable || isSet(node, "transB") ? 1 : 0};
  while (const Node* step = matrix.stored.info().producer) {
    const Tensor earlier = step->inputs[0];
    const bool widens = step->type == "Cast" && isHalf(earlier.dtype());
    if (step->type == "Transpose") {
      matrix.axis = (*step->find<Ints>("perm"))[matrix.axis];
    } else if (!widens && step->type != "Identity") {
      break;
    }
    matrix.stored = earlier;
  }
  return matrix;
}

/// Some targets take int8 in DequantizeLinear alone.
bool computesOnInt8() {
  return supportsAsItIs("Gather", DType::Int8) && supportsAsItIs("Cast", DType::Int8);
}

/// Each row belongs to one output channel of a convolution, and runs along the last axis otherwise.
Shape rowsOf(const Node& node, Tensor weight) {
  const Size count = weight.numel();
  const Size length =
      node.type.starts_with("Conv") ? floorDiv(count, max(weight.size(0), 1)) : weight.size(-1);
  return {floorDiv(count, max(length, 1)), length};
}

bool isWorthRounding(Tensor weight, Size rowLength) {
  return weight.numel().value() >= kFewestElements && rowLength.value() >= kShortestRow;
}

Tensor dequantized(const Rounded& parts, int64_t axis) {
  return shapedOp("DequantizeLinear", {parts.integers, parts.scales},
                  {{"axis", axis}, {"block_size", parts.block}}, parts.integers.shape());
}

/// Inside a branch or a loop, a faulty runtime looks for a fused product's weight in the wrong
/// graph. It computes this form once, as it loads the file.
Tensor widenedOnLoading(const Rounded& parts) {
  Ints blocks = axisRange(0, parts.integers.size(0).value());
  for (int64_t& row : blocks) row /= parts.block;
  const Tensor scales = derivedInFile(op("Gather", {parts.scales, constant(blocks)}));
  return derivedInFile(derivedInFile(cast(parts.integers, DType::Float32)) * scales);
}

Tensor blockedProduct(Tensor x, const Rounded& weight, const Shape& shape) {
  const bool isFaulty = hasFault(Fault::UnsafeIntegerFusions);
  if (isFaulty && &draft().block() != draft().main)
    return shapedOp("MatMul", {x, widenedOnLoading(weight)}, {}, shape);
  // With both operands dequantized, as after an embedding, it would not be fused.
  if (isFaulty && producerIf(x, "DequantizeLinear") != nullptr) x = op("Sum", {x});
  return shapedOp("MatMul", {x, dequantized(weight, 0)}, {}, shape);
}

/// In the form that runtimes fuse into one kernel.
Tensor dynamicProduct(Tensor x, const Rounded& weight, const Shape& shape) {
  const Tensors quantized = multiOp("DynamicQuantizeLinear", {x}, {}, 3);
  const Tensor sums =
      shapedOp("MatMulInteger", {quantized[0], weight.integers, quantized[2]}, {}, shape);
  return cast(sums, DType::Float32) * (quantized[1] * flatten(weight.scales));
}

Tensor unpacked(Tensor pairs) {
  const Tensor both = cast(pairs, DType::Int32);
  const Tensor high = both / 16;
  return cast(concat({both - (high * 16), high}, -1) - 8, DType::Int8);
}

/// `x * rsqrt(v)` as a quotient, in which runtimes see a norm. Beside integer products, the small
/// nodes of norms that are not fused take a twentieth of the time. Empty for any other node.
Tensor asQuotient(const Node& node, const Rewriter& rewriter) {
  if (node.type != "Mul" || node.outputs[0].isConstant()) return {};
  const Node* inverse = producerIf(node.inputs[1], "Reciprocal");
  const bool fits = inverse != nullptr && rewriter.isUsedOnce(node.inputs[1]) &&
                    producerIf(inverse->inputs[0], "Sqrt") != nullptr;
  return fits ? node.inputs[0] / inverse->inputs[0] : Tensor();
}

}  // namespace

Quantizer::Quantizer(const Draft& graph, Compression& compression) : compression_(compression) {
  needOpset(isDynamic() ? 11 : 21, describeLoss(compression.options()));
  requireAs(RefusalKind::Target, !isDynamic() || supports("MatMulInteger", DType::UInt8),
            builder().settings().target.title, " has no MatMulInteger, which int8-dynamic needs");
  std::set<const TensorInfo*> keptInFloat;
  std::vector<const Node*> embeddings;
  forEachLiveNode(*graph.main, Liveness(graph.interface), [&](const Node& node) {
    const std::optional<Layer> layer = layerAt(node);
    if (layer && suits(node, *layer)) {
      taken_.insert(&node);
      if (layer->kind == Embedding) embeddings.push_back(&node);
      if (layer->kind == Linear && matrixOf(node).axis == 1)
        projections_.insert(&matrixOf(node).stored.info());
    } else if (!node.outputs.empty() && !node.outputs[0].isConstant()) {
      for (const Tensor& x : node.inputs) {
        if (x && x.isConstant() && x.numel() == sourceOf(x).numel())
          keptInFloat.insert(&sourceOf(x).info());
      }
    }
  });
  // An embedding gains no speed, so it is not worth a second copy of its table.
  for (const Node* node : embeddings) {
    if (keptInFloat.contains(&sourceOf(node->inputs[0]).info())) {
      taken_.erase(node);
    } else if (matrixOf(*node).axis == 1 && computesOnInt8()) {
      tables_.insert(&matrixOf(*node).stored.info());
    }
  }
  if (taken_.empty())
    compression.warn("nothing was quantized: no layer that is not excluded has a large weight");
}

bool Quantizer::suits(const Node& node, const Layer& layer) {
  if (compression_.excludes(node)) return false;
  const Size length = layer.kind == Other ? rowsOf(node, layer.weight)[1]
                                          : matrixOf(node).stored.size(matrixOf(node).axis);
  if (!isWorthRounding(layer.weight, length)) return false;
  if (layer.kind == Linear && isDynamic() && length.value() > kLongestIntegerSum) return false;
  if (compression_.magnitudeOf(layer.weight).isFinite) return true;
  compression_.warn(
      message("the weight of '", layer.path, "' holds infinity or NaN, so it is not quantized"));
  return false;
}

Rounding Quantizer::roundingOf(Tensor matrix, int64_t axis, bool allowsFourBits) const {
  const int64_t length = matrix.size(axis).value();
  if (isDynamic()) {
    // Two products of a uint8 and 64 still fit in 16 bits.
    const int most = hasFault(Fault::Int8ProductsSaturate) ? 64 : 127;
    return {-most, most, length};
  }
  if (allowsFourBits && compression_.options().quantize == Quantize::Int4Weights)
    return {-8, 7, matrix.numel().value() < kSmallMatrix ? kBlock / 2 : kBlock, true};
  return {-127, 127, length > kLongRow ? 2 * kBlock : kBlock};
}

Rounded Quantizer::roundedOnce(Tensor matrix, int64_t axis, const Rounding& how) {
  const auto [entry, isNew] = rounded_.try_emplace({&matrix.info(), axis, how.block, how.highest});
  if (isNew) entry->second = rounded(matrix, axis, how);
  return entry->second;
}

/// With a column for each output.
Rounded Quantizer::columnsOf(const Node& linear) {
  const auto [stored, axis] = matrixOf(linear);
  // ONNX cannot gather int4. One copy in int8 is smaller than two in int4, and far closer.
  const bool isTied = axis == 1 && tables_.contains(&stored.info());
  const Rounding how = roundingOf(stored, axis, !isTied);
  if (isTied) {
    const Rounded rows = roundedOnce(stored, 1, how);
    const auto flipped = [](Tensor x) { return derivedInFile(transpose(x, 0, 1)); };
    return {flipped(rows.integers), isDynamic() ? rows.scales : flipped(rows.scales), rows.block};
  }
  const auto turned = [&] { return transpose(stored, 0, 1); };
  const Rounded columns =
      roundedOnce(axis == 0 ? stored : derivedOnce(stored, "columns", turned), 0, how);
  if (how.searches) compression_.storeInFourBits(columns.integers);
  return columns;
}

Tensor Quantizer::linear(const Node& node) {
  const Tensor result = node.outputs[0];
  const Rounded weight = columnsOf(node);
  Tensor x = cast(node.inputs[0], DType::Float32);
  if (isSet(node, "transA")) x = transpose(x, 0, 1);
  Tensor y = isDynamic() ? dynamicProduct(x, weight, result.shape())
                         : blockedProduct(x, weight, result.shape());
  const auto factor = [&](const char* name) {
    const auto* given = node.find<double>(name);
    return given == nullptr ? 1 : *given;
  };
  y = y * factor("alpha");
  if (node.inputs.size() > 2 && factor("beta") != 0) {
    // After an Add, a runtime would make a float Gemm of it again, with the activation that
    // follows.
    const Tensor bias = cast(node.inputs[2], DType::Float32) * factor("beta");
    y = !isDynamic() && hasFault(Fault::UnsafeIntegerFusions) ? op("Sum", {y, bias}) : y + bias;
  }
  return assumeShape(cast(y, result.dtype()), result.shape());
}

/// Only the rows that are asked for are dequantized.
Tensor Quantizer::embedding(const Node& node) {
  const Matrix matrix = matrixOf(node);
  const Tensor table = matrix.axis == 1 ? matrix.stored : node.inputs[0];
  const int64_t length = table.size(1).value();
  const Rounding how = roundingOf(
      table, 1, !computesOnInt8() || (length % 2 == 0 && !projections_.contains(&table.info())));
  const Rounded whole = roundedOnce(table, 1, how);
  const auto rowsIn = [&](Tensor x) { return op("Gather", {x, node.inputs[1]}); };
  if (!computesOnInt8()) {
    if (how.searches) compression_.storeInFourBits(whole.integers);
    return cast(rowsIn(dequantized(whole, 1)), node.outputs[0].dtype());
  }
  Rounded rows = {{}, rowsIn(whole.scales), whole.block};
  if (how.searches) {
    const auto pack = [&] { return packedInPairs(whole.integers); };
    rows.integers = unpacked(rowsIn(derivedOnce(whole.integers, "pairs", pack)));
  } else {
    rows.integers = rowsIn(whole.integers);
  }
  const Tensor y = rows.scales.size(-1) == 1 ? cast(rows.integers, DType::Float32) * rows.scales
                                             : dequantized(rows, rows.integers.rank() - 1);
  return cast(y, node.outputs[0].dtype());
}

/// Runtimes have no faster kernel for these, and run a DequantizeLinear on every call. They
/// compute a Cast and a Mul once, as they load the file.
Tensor Quantizer::storedAsIntegers(const Node& node, Tensor weight) {
  const Shape rows = rowsOf(node, weight);
  const Tensor matrix =
      derivedOnce(weight, message("rows", rows), [&] { return reshape(weight, rows); });
  const Rounded parts = roundedOnce(matrix, 1, {-127, 127, rows[1].value()});
  Tensor x = computesOnInt8()
                 ? derivedInFile(derivedInFile(cast(parts.integers, DType::Float32)) * parts.scales)
                 : op("DequantizeLinear", {parts.integers, flatten(parts.scales)}, {{"axis", 0}});
  x = derivedInFile(reshape(x, weight.shape()));
  return derivedInFile(cast(x, weight.dtype()));
}

Tensors Quantizer::emit(const Node& node) {
  const Layer layer = layerAt(node).value();
  if (layer.kind == Linear) return {linear(node)};
  if (layer.kind == Embedding) return {embedding(node)};
  Tensors inputs = node.inputs;
  *std::ranges::find_if(inputs, [&](Tensor x) { return x.is(layer.weight); }) =
      storedAsIntegers(node, layer.weight);
  const bool recurs = node.type == "LSTM" || node.type == "GRU" || node.type == "RNN";
  if (recurs && inputs[2].isConstant() && isWorthRounding(inputs[2], inputs[2].size(-1)) &&
      compression_.magnitudeOf(inputs[2]).isFinite) {
    inputs[2] = storedAsIntegers(node, inputs[2]);
  }
  return emitLike(node, inputs);
}

void quantizeWeights(Draft& graph, Compression& compression) {
  Quantizer quantizer(graph, compression);
  Rewriter rewriter(graph);
  rewriter.forEachNode([&](const Node& node) {
    if (const Tensor quotient = asQuotient(node, rewriter)) rewriter.replaceOutput(0, quotient);
    if (!quantizer.takes(node)) return;
    const Tensors results = quantizer.emit(node);
    for (size_t i = 0; i < results.size(); ++i) rewriter.replaceOutput(i, results[i]);
  });
}

}  // namespace jit2onnx
