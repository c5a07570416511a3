#include "passes/compress/half_plan.h"

#include "passes/compress/layers.h"
#include "symbolic/emit/op.h"
#include "symbolic/ir/constant.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/message.h"
#include "symbolic/support/names.h"

namespace jit2onnx {
namespace {

/// A constant beyond these makes what it touches wide, or huge.
constexpr double kLargestModest = 16;
constexpr double kLargestWide = 1024;

bool isFloat32(Tensor x) { return x && x.dtype() == DType::Float32; }

bool normalizes(const Node& node) {
  static const NameSet kTypes("InstanceNormalization LayerNormalization RMSNormalization");
  return kTypes.contains(node.type);
}

/// Whether the result is about as large as the operands, with no intermediate that is larger.
bool isTame(const Node& node) {
  static const NameSet kTypes(
      "Abs Add Clip DepthToSpace Erf HardSigmoid HardSwish LeakyRelu Max MaxPool Min Neg PRelu Pad "
      "Relu RotaryEmbedding Sigmoid SpaceToDepth Sub Sum Tanh Tile Trilu");
  if (node.type == "Mul") return !node.inputs[0].is(node.inputs[1]);
  if (node.type == "Div") {
    const Tensor divisor = node.inputs[1];
    return divisor.isConstant() && divisor.numel() == 1 &&
           std::abs(knownReals(divisor)[0]) * kLargestModest >= 1;
  }
  return kTypes.contains(node.type) ||
         (onlyMovesElements(node.type) && node.find<std::string>("reduction") == nullptr);
}

/// Whether a small error in this operand changes what the result means.
bool needsEveryDigit(const Node& node, size_t position) {
  static const NameSet kOfAll("AffineGrid Ceil Cos Floor Log Mod Range Round Sin Tan");
  static const NameSet kOfCoordinates("GridSample Resize RoiAlign Upsample");
  if (node.type == "Cast") return isInteger(node.outputs[0].dtype());
  if (node.type == "NonMaxSuppression") return position == 0;
  return kOfAll.contains(node.type) || (position > 0 && kOfCoordinates.contains(node.type));
}

/// Where a value of an If or a Loop, or an input of a Loop's body, comes from.
Tensors arrivalsAt(const Node& control, size_t position) {
  if (control.type == "If")
    return {control.blocks[0]->outputs[position], control.blocks[1]->outputs[position]};
  return {control.inputs[kLoopLimits + position], control.blocks[0]->outputs[1 + position]};
}

}  // namespace

void HalfPlan::Fact::join(const Fact& other) {
  reach = std::max(reach, other.reach);
  isRounded = isRounded || other.isRounded;
}

HalfPlan::HalfPlan(const Draft& graph, Compression& compression)
    : compression_(compression),
      dtype_(compression.options().precision == Precision::Float16 ? DType::Float16
                                                                   : DType::BFloat16),
      liveness_(graph.interface) {
  findExactNodes(graph);
  planBlock(*graph.main);
}

bool HalfPlan::needsWhole(Tensor constant) const {
  return whole_.contains(&sourceOf(constant).info());
}

bool HalfPlan::fits(Tensor constant) {
  const double largest = compression_.magnitudeOf(constant).largest;
  if (dtype_ == DType::BFloat16) return largest <= 0x1.fep127;
  return largest == 0 || (largest >= 0x1p-14 && largest <= 65504);
}

/// Goes back from each operand that needs its digits, as far as the nearest layer or norm.
void HalfPlan::findExactNodes(const Draft& graph) {
  Tensors pending;
  forEachLiveNode(*graph.main, liveness_, [&](const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!needsEveryDigit(node, i)) continue;
      exact_.insert(&node);
      pending.push_back(node.inputs[i]);
    }
  });
  std::unordered_set<const TensorInfo*> seen;
  const auto add = [&](const Tensors& more) {
    pending.insert(pending.end(), more.begin(), more.end());
  };
  while (!pending.empty()) {
    const Tensor x = pending.back();
    pending.pop_back();
    if (!isFloat32(x) || isStored(x) || !seen.insert(&x.info()).second) continue;
    const TensorInfo& info = x.info();
    const Node* node = info.producer;
    if (node == nullptr) {
      if (const Node* loop = info.block->owner) add(arrivalsAt(*loop, info.position - kLoopLimits));
    } else if (!node->blocks.empty()) {
      add(arrivalsAt(*node, info.position));
    } else {
      exact_.insert(node);
      if (!layerAt(*node) && !normalizes(*node)) add(node->inputs);
    }
  }
}

HalfPlan::Reach HalfPlan::reachOf(Tensor constant, bool isWeight) {
  const double largest = compression_.magnitudeOf(constant).largest;
  if (!fits(constant) && (isWeight || (largest > 1 && !weightNameOf(constant).empty()))) {
    const std::string& name = weightNameOf(constant);
    compression_.warn(message(name.empty() ? "a weight" : "the weight '" + name + "'",
                              " stays in float32: its largest element, ", largest,
                              ", does not fit ", dtype_));
  }
  if (largest > kLargestWide) return Reach::Huge;
  if (!fits(constant)) return Reach::Wide;
  if (largest <= 1) return Reach::Unit;
  return largest <= kLargestModest || isWeight || isLearned(constant) ? Reach::Modest : Reach::Wide;
}

HalfPlan::Fact HalfPlan::factOf(Tensor x) {
  if (!isFloat32(x)) return {};
  if (x.isConstant()) return {reachOf(x, false)};
  const auto found = facts_.find(&x.info());
  return found == facts_.end() ? Fact{Reach::Wide} : found->second;
}

void HalfPlan::planBlock(const Block& block) {
  for (const Node* node : block.nodes) {
    if (!liveness_.isLive(*node)) continue;
    if (!node->blocks.empty()) {
      planControl(*node);
      continue;
    }
    inHalf_.erase(node);  // A loop's body may be planned again.
    const bool isLayer = layerAt(*node) && isFloat32(node->outputs[0]);
    const Fact fact = isLayer ? planLayer(*node) : planOperator(*node);
    for (const Tensor& output : node->outputs) facts_[&output.info()] = fact;
    if (!runsInHalf(*node)) noteWholeConstants(*node, isLayer);
  }
}

/// What leaves a block or goes round a loop is float32, so that a running sum keeps its digits.
void HalfPlan::planControl(const Node& node) {
  const bool isLoop = node.type == "Loop";
  const auto arrive = [&](size_t position, Tensor value) {
    if (!liveness_.isLive(node.outputs[position])) return false;
    const Fact arriving = factOf(value);
    Fact& fact = facts_[&node.outputs[position].info()];
    const Reach before = fact.reach;
    fact.join(arriving);
    if (!isLoop) return false;
    fact.join({Reach::Wide});
    facts_[&node.blocks[0]->inputs[kLoopLimits + position].info()] = fact;
    return fact.reach != before;
  };
  for (size_t i = 0; isLoop && i < node.outputs.size(); ++i) arrive(i, arrivalsAt(node, i)[0]);
  for (bool grows = true; grows;) {
    for (const Block* block : node.blocks) planBlock(*block);
    grows = false;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      for (const Tensor& value : arrivalsAt(node, i)) grows = arrive(i, value) || grows;
    }
  }
}

HalfPlan::Fact HalfPlan::planLayer(const Node& node) {
  const bool isExcluded = compression_.excludes(node);
  Fact fact = {Reach::Wide};
  bool weightsFit = true;
  for (Tensor x : node.inputs) {
    if (!isFloat32(x)) continue;
    if (const Node* dequantization = producerIf(x, "DequantizeLinear");
        dequantization != nullptr && dequantization->inputs[1].isConstant()) {
      x = dequantization->inputs[1];
    }
    fact.join(x.isConstant() && !isExcluded ? Fact{reachOf(x, true)} : factOf(x));
    weightsFit = weightsFit && (!x.isConstant() || fits(x));
  }
  if (fact.reach == Reach::Huge || !weightsFit || isExcluded || exact_.contains(&node)) return fact;
  inHalf_.insert(&node);
  return {Reach::Modest, true};
}

HalfPlan::Fact HalfPlan::planOperator(const Node& node) {
  Fact fact;
  for (const Tensor& x : node.inputs) fact.join(factOf(x));
  const auto isUnit = [&](Tensor x) { return factOf(x).reach == Reach::Unit; };
  // Attention's weights average its values. Its scores, like other products, may be far larger.
  const bool averages = node.type == "MatMul" && isUnit(node.inputs[0]);
  const bool keepsReach = averages || isTame(node);
  // Rows are picked before they are widened, and not after.
  const bool readsTable = node.type == "Gather" && node.inputs[0].isConstant() &&
                          byteCount(node.inputs[0]) > kSmallConstantBytes;
  const Tensor result = node.outputs.empty() ? Tensor() : node.outputs[0];
  if (keepsReach && fact.reach <= Reach::Modest && (fact.isRounded || readsTable) &&
      isFloat32(result) && !result.isConstant() && !exact_.contains(&node) &&
      !compression_.excludes(node) && supportsAsItIs(node.type, dtype_)) {
    inHalf_.insert(&node);
  }
  fact.reach = reachAfter(node, fact.reach);
  return fact;
}

/// `given` is the worst among the operands.
HalfPlan::Reach HalfPlan::reachAfter(const Node& node, Reach given) {
  static const NameSet kBounded("Cos Erf HardSigmoid Sigmoid Sin Softmax Softsign Tanh");
  static const NameSet kGrowing(
      "Cosh CumSum Det Exp Pow Range ReduceProd ReduceSum ReduceSumSquare Sinh");
  // These are computed in float32 for their sums and exponentials, and may be rounded afterwards.
  static const NameSet kLikeFirst(
      "AveragePool BatchNormalization Celu Elu Gelu GlobalAveragePool GlobalMaxPool GridSample "
      "Mish ReduceMax ReduceMean ReduceMin Resize RoiAlign Selu Softplus TopK Upsample");
  const Tensors& in = node.inputs;
  const auto reachAt = [&](size_t i) { return std::max(factOf(in[i]).reach, Reach::Modest); };
  if (kBounded.contains(node.type)) return Reach::Unit;
  if (normalizes(node)) return std::max(reachAt(1), in.size() > 2 ? reachAt(2) : Reach::Modest);
  if (kLikeFirst.contains(node.type)) return reachAt(0);
  if (node.type == "Attention")
    return std::max(reachAt(2), in.size() > 5 ? reachAt(5) : Reach::Modest);
  if (node.type == "DequantizeLinear") return reachAt(1);
  if (node.type == "Log") return Reach::Wide;
  if (node.type == "ConstantOfShape") {
    const auto* value = node.find<Tensor>("value");
    return value == nullptr ? Reach::Unit : factOf(*value).reach;
  }
  if (node.type == "Cast") {
    const DType from = in[0].dtype();
    if (from == DType::Bool) return Reach::Unit;
    if (isHalf(from) || from == DType::Int8) return Reach::Modest;
    return from == DType::UInt8 ? Reach::Wide : Reach::Huge;
  }
  if (node.type == "Mul" || node.type == "Div") {
    // Dividing by a sum or by a norm is how a huge value comes back.
    const auto dividesByHuge = [&](Tensor x) {
      const Node* inverse = producerIf(x, "Reciprocal");
      return inverse != nullptr && factOf(inverse->inputs[0]).reach == Reach::Huge;
    };
    if (node.type == "Mul" ? std::ranges::any_of(in, dividesByHuge) : reachAt(1) == Reach::Huge)
      return Reach::Wide;
    if (!isTame(node) && (node.type == "Mul" || in[1].isConstant())) return Reach::Huge;
  }
  if (node.type == "Reciprocal") return given == Reach::Huge ? Reach::Wide : Reach::Huge;
  if (kGrowing.contains(node.type)) return Reach::Huge;
  if (onlyMovesElements(node.type)) return given;
  return std::max(given, isTame(node) || runsInHalf(node) ? Reach::Modest : Reach::Wide);
}

void HalfPlan::noteWholeConstants(const Node& node, bool isLayer) {
  const bool isExact = exact_.contains(&node) && (!isLayer || node.type == "Gather");
  for (const Tensor& x : node.inputs) {
    if (!isFloat32(x) || !x.isConstant()) continue;
    const bool isCoarse =
        !isLearned(x) && (compression_.magnitudeOf(x).largest > kLargestModest ||
                          (exact_.contains(&node) && byteCount(x) <= kSmallConstantBytes));
    if (isExact || isCoarse || !fits(x) || compression_.excludes(node))
      whole_.insert(&sourceOf(x).info());
  }
}

}  // namespace jit2onnx
