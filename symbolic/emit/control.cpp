#include "symbolic/emit/control.h"

#include "symbolic/emit/control_node.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/ir/checker.h"
#include "symbolic/ir/draft.h"
#include "symbolic/support/refusal.h"
#include "symbolic/target/fault.h"

namespace jit2onnx {
namespace {

void checkCarried(Tensor next, const TensorType& type) {
  require(next.dtype() == type.dtype, "a loop's state changes its dtype");
  requireAs(RefusalKind::Misfit, mayBeOneType(next.type(), type),
            "the shapes of its operands do not fit each other");
}

/// Empty if the trips are many, or only a run tells how many there are.
std::optional<Tensors> unrolled(Size trips, Tensors state, const std::vector<TensorType>& types,
                                const std::function<LoopStep(Size, const Tensors&)>& body) {
  // Many tools handle a Loop badly, so a few trips are written out for every target.
  const int64_t mostTrips = hasFault(Fault::UnsoundLoops) ? 128 : 25;
  if (!trips.known() || trips.value() > mostTrips) return std::nullopt;
  for (int64_t trip = 0; trip < trips.value(); ++trip) {
    const LoopStep step = body(trip, state);
    if (!step.proceed.known()) return std::nullopt;
    for (size_t i = 0; i < state.size(); ++i) checkCarried(step.state.at(i), types[i]);
    state = step.state;
    if (!step.proceed.truth()) break;
  }
  return state;
}

}  // namespace

TensorType commonType(const TensorType& a, const TensorType& b, int depth) {
  require(a.dtype == b.dtype, "a tensor is ", a.dtype, " on one path and ", b.dtype,
          " on another; convert both to one dtype");
  TensorType common = a;
  if (!common.dims || !b.dims || common.dims->size() != b.dims->size()) {
    common.dims.reset();
    return common;
  }
  for (size_t i = 0; i < b.dims->size(); ++i) {
    std::optional<Size>& size = (*common.dims)[i];
    if (size && (size != (*b.dims)[i] || depthOf(*size) > depth)) size.reset();
  }
  return common;
}

void checkCarriable(const TensorType& type) {
  require(!isComplex(type.dtype), "a complex tensor cannot leave a run-time branch or loop");
  if (type.dtype == DType::BFloat16) needOpset(16, "a bfloat16 tensor in a branch or loop");
  if (type.container == TensorType::Container::Sequence) {
    // If and Loop take sequences from 13, but the Identity that passes one on unchanged does not.
    needOpset(14, "a list of run-time length in a branch or loop");
  }
}

Tensors ifElse(const Scalar& condition, const std::function<Tensors()>& onTrue,
               const std::function<Tensors()>& onFalse) {
  if (condition.known()) return condition.truth() ? onTrue() : onFalse();
  const Tensor flag = condition.tensor();
  std::vector<Block*> sides;
  for (const auto* side : {&onTrue, &onFalse}) {
    Block& block = *sides.emplace_back(&draft().newBlock());
    const Draft::Within within(block);
    block.outputs = (*side)();
  }
  Node& stored = emitControlNode("If", {flag}, sides);
  for (size_t i = 0; i < stored.blocks[0]->outputs.size(); ++i) {
    const TensorType type =
        commonType(stored.blocks[0]->outputs[i].type(), stored.blocks[1]->outputs.at(i).type(),
                   draft().block().depth);
    checkCarriable(type);
    draft().addOutput(stored, type);
  }
  return stored.outputs;
}

Size addLoopHeader() {
  const Tensor trip = draft().addInput(TensorType::of(DType::Int64, {}));
  draft().addInput(TensorType::of(DType::Bool, {}));
  return trip.info().integer.emplace(freeValue(trip, {0, kLongestAxis}));
}

Tensors loopLimits(Size trips, const Scalar& proceed) {
  if (hasFault(Fault::NegativeTripsNeverEnd)) trips = max(trips, 0);
  return {trips == kMaxInt ? Tensor() : toTensor(trips), proceed.tensor()};
}

Tensors repeat(Size trips, const Tensors& state,
               const std::function<LoopStep(Size, const Tensors&)>& body, bool sizesChange) {
  if (provablyAtMost(trips, 0)) return state;
  std::vector<TensorType> types;
  for (const Tensor& initial : state) {
    TensorType& type = types.emplace_back(initial.type());
    if (sizesChange && type.dims) std::ranges::fill(*type.dims, std::nullopt);
    checkCarriable(type);
  }
  if (std::optional<Tensors> last = unrolled(trips, state, types, body)) return *last;
  Tensors inputs = loopLimits(trips, true);
  inputs.insert(inputs.end(), state.begin(), state.end());
  Block& block = draft().newBlock();
  {
    const Draft::Within within(block);
    const Size trip = addLoopHeader();
    Tensors carried;
    for (const TensorType& type : types) carried.push_back(draft().addInput(type));
    const LoopStep step = body(trip, carried);
    block.outputs = {step.proceed.tensor()};
    for (size_t i = 0; i < types.size(); ++i) {
      checkCarried(step.state.at(i), types[i]);
      block.outputs.push_back(step.state[i]);
    }
  }
  Node& stored = emitControlNode("Loop", std::move(inputs), {&block});
  for (const TensorType& type : types) draft().addOutput(stored, type);
  return stored.outputs;
}

Tensors repeatWhileAny(const Tensors& state,
                       const std::function<Tensor(Size, const Tensors&)>& unfinished,
                       const std::function<Tensors(Size, const Tensors&)>& step) {
  Shape shape;
  for (const Tensor& part : state) shape = broadcast(shape, part.shape());
  Tensors start;
  for (const Tensor& part : state) start.push_back(expand(part, shape));
  return repeat(kMaxInt, start, [&](Size trip, const Tensors& current) -> LoopStep {
    Tensors next = step(trip, current);
    for (Tensor& part : next) part = assumeShape(part, shape);
    const Tensor pending = unfinished(trip + 1, next);
    return {next, Scalar::of(any(pending, allAxes(pending)))};
  });
}

}  // namespace jit2onnx
