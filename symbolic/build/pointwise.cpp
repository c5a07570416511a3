#include "symbolic/build/pointwise.h"

#include <cmath>
#include <ranges>

#include "symbolic/build/arithmetic.h"
#include "symbolic/build/control.h"
#include "symbolic/build/reduce.h"
#include "symbolic/build/shapes.h"
#include "symbolic/core/constant.h"
#include "symbolic/core/op.h"
#include "symbolic/core/promotion.h"

namespace jit2onnx {
namespace {

/// Clip takes 0-d bounds, and ignores one that is NaN.
bool suitsClip(Tensor bound) {
  return bound && bound.isConstant() && bound.rank() == 0 && !std::isnan(knownReals(bound)[0]);
}

}  // namespace

std::vector<std::string> atenNames(std::string_view names) {
  std::vector<std::string> qualified;
  for (const auto name : std::views::split(names, ' ')) {
    qualified.push_back("aten::" + std::string(name.begin(), name.end()));
  }
  return qualified;
}

void addPointwise(Registry& rules, std::string_view names, const Symbolic& symbolic,
                  const std::vector<std::string>& promoted) {
  for (const std::string& name : atenNames(names)) {
    rules.add(name, symbolic).promote(promoted).pointwise();
  }
}

void addFloatingUnary(Registry& rules, std::string_view names, const UnaryFunction& function) {
  addPointwise(rules, names, [function](Call& call) {
    const Tensor x = call.value(0).tensor();
    const DType dtype = floatingType(x.dtype());
    return cast(function(cast(x, mathType(dtype))), dtype);
  });
}

void addFloatingBinary(Registry& rules, std::string_view names, const BinaryFunction& function) {
  addPointwise(rules, names, [function](Call& call) {
    const DType dtype = floatingType(commonType({call.value(0), call.value(1)}));
    const Tensor a = inMathType(asTensor(call.value(0), dtype));
    const Tensor b = inMathType(asTensor(call.value(1), dtype));
    return cast(function(a, b), dtype);
  });
}

DType floatingType(DType dtype) {
  return isFloating(dtype) || isComplex(dtype) ? dtype : DType::Float32;
}

Tensor inMathType(Tensor x) { return cast(x, mathType(x.dtype())); }

Tensor keepingNaN(Tensor x, Tensor y) {
  return nanGuards() && isFloating(x.dtype()) ? where(isNaN(x), x, y) : y;
}

Tensor clamped(Tensor x, Tensor low, Tensor high) {
  // With one bound, Clip would also turn an infinity at the other end into a finite number.
  if (isFloating(x.dtype()) && suitsClip(low) && suitsClip(high) && supports("Clip", x.dtype())) {
    if (opset() >= 11) return keepingNaN(x, op("Clip", {x, low, high}));
    // The older Clip has float32 bounds, and ONNX Runtime rejects it if they are crossed.
    if (x.dtype() != DType::Float64 && knownReals(low)[0] <= knownReals(high)[0]) {
      return keepingNaN(
          x, op("Clip", {x}, {{"min", knownReals(low)[0]}, {"max", knownReals(high)[0]}}));
    }
  }
  if (low) x = maximum(x, low);
  return high ? minimum(x, high) : x;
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
