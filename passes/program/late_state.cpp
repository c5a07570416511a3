#include "passes/program/late_state.h"

#include "symbolic/emit/conditions.h"
#include "symbolic/emit/control.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"

namespace jit2onnx {
namespace {

Tensor smallest(const TensorType::Dims& dims, DType dtype) {
  Shape shape;
  for (const std::optional<Size>& size : dims) shape.push_back(size.value_or(0));
  return full(shape, 0, dtype);
}

}  // namespace

std::optional<LateState> LateState::of(const Pattern& pattern, const Boundary& boundary,
                                       bool mayBeAbsent) {
  if (boundary.kind != Boundary::Kind::Call || pattern.kind != Pattern::Kind::Tensor ||
      mayBeAbsent || pattern.jagged || !pattern.ranks || pattern.ranks->size() != 2) {
    return std::nullopt;
  }
  const TensorType::Dims& lower = pattern.ranks->begin()->second;
  const TensorType::Dims& higher = pattern.ranks->rbegin()->second;
  const DType dtype = pattern.type.value().dtype;
  if (isPlaceholder(lower)) return LateState(dtype, lower, higher);
  if (isPlaceholder(higher)) return LateState(dtype, higher, lower);
  return std::nullopt;
}

Tensors LateState::takeApart(Tensor state) const {
  const Scalar present =
      isEqual(state.hasRank() ? state.rank() : shapeOf(state).size(0), real_.size());
  const Tensors real = ifElse(
      present, [&] { return Tensors{state.hasRank() ? state : assumeRank(state, real_)}; },
      [&] { return Tensors{smallest(real_, dtype_)}; });
  return {present.tensor(), real[0]};
}

Tensor LateState::putTogether(
    const std::function<Tensor(const TensorType&, const char*)>& makePart) const {
  const Tensor present = makePart(TensorType::of(DType::Bool, {}), ".present");
  const Tensor real = makePart({dtype_, real_}, "");
  return ifElse(
      Scalar::of(present), [&] { return Tensors{real}; },
      [&] { return Tensors{smallest(placeholder_, dtype_)}; })[0];
}

}  // namespace jit2onnx
