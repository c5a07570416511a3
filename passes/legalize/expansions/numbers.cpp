// Elementwise operators and reductions that a runtime gets wrong for some values.

#include <cmath>

#include "passes/legalize/expansions/remedy.h"
#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/nan.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/ir/constant.h"

namespace jit2onnx {
namespace {

bool isSmallConstant(Tensor x) { return x.isConstant() && byteCount(x) <= kSmallConstantBytes; }

Tensors greaterAsLess(const Candidate& node) {
  if (!isFloating(node.inputs[0].dtype())) return {};
  return {node.inputs[1] < node.inputs[0]};
}

Tensors truthByComparing(const Candidate& node) {
  if (node.results[0].dtype != DType::Bool || !mayHoldNaN(node.inputs[0])) return {};
  return {notEqual(node.inputs[0], 0)};
}

Tensors keepingNaN(const Candidate& node) {
  const Tensor x = node.inputs[0];
  if (!mayHoldNaN(x)) return {};
  return {where(isNaN(x), x, node.unchanged()[0])};
}

/// For activations, whose guards would slow every model.
Tensors keepingNaNIfAsked(const Candidate& node) {
  return nanGuards() ? keepingNaN(node) : Tensors();
}

bool followsReduction(Tensor x, int depth = 0) {
  constexpr int kLongestChain = 6;
  const Node* node = x.info().producer;
  if (node == nullptr || x.isConstant()) return false;
  if (node->type.starts_with("Reduce") || node->type == "MatMul") return true;
  if (!broadcasts(node->type) && node->type != "Cast" && node->type != "Identity") return false;
  return depth == kLongestChain || std::ranges::any_of(node->inputs, [&](Tensor input) {
           return followsReduction(input, depth + 1);
         });
}

/// With the remainder taken off first, there is nothing to round.
Tensors exactDivision(const Candidate& node) {
  const Tensor x = node.inputs[0];
  const Tensor y = node.inputs[1];
  if (isFloating(x.dtype()) || (!followsReduction(x) && !followsReduction(y))) return {};
  return node.unchanged({x - (signOf(x) * remainder(abs(x), abs(y))), y});
}

Tensors modSparingDividend(const Candidate& node) {
  const Tensor x = node.inputs[0];
  const Tensor y = node.inputs[1];
  const auto isFinite = [](double value) { return std::isfinite(value); };
  if (!isFloating(x.dtype()) ||
      (isSmallConstant(y) && std::ranges::all_of(knownReals(y), isFinite)))
    return {};
  return {where(abs(x) < abs(y), x, node.unchanged()[0])};
}

/// Halving keeps the finite numbers apart from the runtime's start, which doubling then overflows.
Tensors extremeOfHalves(const Candidate& node) {
  if (!isFloating(node.inputs[0].dtype()) || isHalf(node.inputs[0].dtype())) return {};
  Tensors inputs = node.inputs;
  inputs[0] = inputs[0] * 0.5;
  return {node.unchanged(inputs)[0] * 2};
}

Tensors softmaxOverItsSum(const Candidate& node) {
  const Tensor shares = node.unchanged()[0];
  return {shares / sum(shares, {node.integer("axis", -1)}, true)};
}

Tensors classifiedAsVector(const Candidate& node) {
  const Tensor x = node.inputs[0];
  if (!x.hasRank() || x.rank() > 0 || x.isConstant()) return {};
  return {squeeze(node.with({unsqueeze(x, {0})})[0], {0})};
}

Tensors withAxesAddedFirst(const Candidate& node) {
  for (const size_t side : {0, 1}) {
    const Tensor other = node.inputs[1 - side];
    Tensors inputs = node.inputs;
    if (!inputs[side].hasRank() || inputs[side].isConstant() || !other.isConstant() ||
        other.numel() != 1 || other.rank() <= inputs[side].rank())
      continue;
    inputs[side] = withRank(inputs[side], other.rank());
    return node.with(inputs);
  }
  return {};
}

Tensors withColumnsAsBatches(const Candidate& node) {
  const auto mayBeTaken = [](Tensor x) {
    return x.dtype() == DType::Float64 && x.hasRank() && x.rank() == 2 &&
           !provablyDiffer(x.size(0), 4) && !provablyDiffer(x.size(1), 1);
  };
  if (std::ranges::none_of(node.inputs, mayBeTaken)) return {};
  Tensors inputs = node.inputs;
  for (Tensor& input : inputs) input = mayBeTaken(input) ? unsqueeze(input, {0}) : input;
  return {reshape(node.with(inputs)[0], node.shape())};
}

Tensors wrappingCast(const Candidate& node) {
  const Tensor x = node.inputs[0];
  const DType to = node.results[0].dtype;
  if (!isInteger(x.dtype()) || !isInteger(to) || represents(to, x.dtype()) || byteSize(to) > 2 ||
      x.isConstant())
    return {};
  const int64_t span = int64_t{1} << (8 * byteSize(to));
  const int64_t lowest = isUnsigned(to) ? 0 : -span / 2;
  return node.unchanged({remainder(cast(x, DType::Int64) - lowest, span) + lowest});
}

Tensors refuseWideConstants(const Candidate& node) {
  if (std::ranges::all_of(node.inputs, &Tensor::isConstant)) return {};
  for (const Tensor& input : node.inputs) {
    if (input.dtype() != DType::Int64 || !isSmallConstant(input)) continue;
    for (const int64_t value : knownIntegers(input)) {
      requireOfTarget(std::in_range<int32_t>(value),
                      " computes integers in 32 bits, which do not hold ", value);
    }
  }
  return {};
}

}  // namespace

std::span<const Remedy> remediesForNumbers() {
  static constexpr auto kRemedies = std::to_array<Remedy>({
      {Fault::Int64InInt32, "Add Sub Mul Div Mod BitwiseAnd BitwiseOr BitwiseXor",
       refuseWideConstants},
      {Fault::IntegerCastSaturates, "Cast", wrappingCast},
      {Fault::GreaterTrueOnNaN, "Greater", greaterAsLess},
      {Fault::CastOfNaNIsFalse, "Cast", truthByComparing},
      {Fault::NeutralOperandDropsAxes, "Add Sub Mul Div", withAxesAddedFirst},
      {Fault::Float64ColumnTakenForScalar, "Add Sub Mul Div Max Min", withColumnsAsBatches},
      {Fault::MergedDivisionRounds, "Div", exactDivision},
      {Fault::ExpLosesNaN, "Exp", keepingNaN},
      {Fault::GatesLoseNaN, "Sigmoid Tanh", keepingNaNIfAsked},
      {Fault::ModByInfinity, "Mod", modSparingDividend},
      {Fault::ExtremesLoseInfinity, "ReduceMax ReduceMin", extremeOfHalves},
      {Fault::SoftmaxOfNothingIsZero, "Softmax", softmaxOverItsSum},
      {Fault::ClassifiesScalarsWrongly, "IsInf IsNaN", classifiedAsVector},
  });
  return kRemedies;
}

}  // namespace jit2onnx
