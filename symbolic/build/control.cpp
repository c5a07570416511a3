#include "symbolic/build/control.h"

#include "symbolic/build/sizes.h"
#include "symbolic/core/builder.h"
#include "symbolic/core/op.h"
#include "symbolic/core/refusal.h"
#include "symbolic/jagged/jagged.h"

namespace jit2onnx {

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
  Node node = {"If", {condition.tensor()}};
  for (const auto* side : {&onTrue, &onFalse}) {
    Block& block = *node.blocks.emplace_back(&builder().newBlock());
    const Builder::Within within(block);
    block.outputs = (*side)();
    std::ranges::for_each(block.outputs, requireDense);
  }
  Node& stored = builder().append(std::move(node));
  for (size_t i = 0; i < stored.blocks[0]->outputs.size(); ++i) {
    const TensorType type =
        commonType(stored.blocks[0]->outputs[i].type(), stored.blocks[1]->outputs.at(i).type(),
                   builder().block().depth);
    checkCarriable(type);
    builder().addOutput(stored, type);
  }
  return stored.outputs;
}

Size addLoopHeader() {
  const Tensor trip = builder().addInput(TensorType::of(DType::Int64, {}));
  builder().addInput(TensorType::of(DType::Bool, {}));
  return trip.info().integer.emplace(freeValue(trip, {0, kMaxInt - 1}));
}

Tensors loopLimits(Size trips, const Scalar& proceed) {
  return {trips == kMaxInt ? Tensor() : toTensor(trips), proceed.tensor()};
}

Tensors repeat(Size trips, const Tensors& state,
               const std::function<LoopStep(Size, const Tensors&)>& body, bool sizesChange) {
  if (provablyAtMost(trips, 0)) return state;
  Node node = {"Loop", loopLimits(trips, true)};
  std::vector<TensorType> types;
  for (const Tensor& initial : state) {
    TensorType& type = types.emplace_back(initial.type());
    if (sizesChange && type.dims) std::ranges::fill(*type.dims, std::nullopt);
    checkCarriable(type);
    node.inputs.push_back(initial);
  }
  Block& block = *node.blocks.emplace_back(&builder().newBlock());
  {
    const Builder::Within within(block);
    const Size trip = addLoopHeader();
    Tensors carried;
    for (const TensorType& type : types) carried.push_back(builder().addInput(type));
    const LoopStep step = body(trip, carried);
    block.outputs = {step.proceed.tensor()};
    for (size_t i = 0; i < types.size(); ++i) {
      require(step.state.at(i).dtype() == types[i].dtype, "a loop's state changes its dtype");
      block.outputs.push_back(step.state[i]);
    }
  }
  Node& stored = builder().append(std::move(node));
  for (const TensorType& type : types) builder().addOutput(stored, type);
  return stored.outputs;
}

}  // namespace jit2onnx
