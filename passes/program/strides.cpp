#include "passes/program/strides.h"

#include "passes/program/memory.h"
#include "symbolic/emit/conditions.h"
#include "symbolic/emit/indexing.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/slicing.h"

namespace jit2onnx {
namespace {

/// A run is a group of axes that step through memory as one axis would. This says whether
/// `allowed(elements in the later axes)` holds at the start of every run.
Scalar everyRun(const Place& place, const std::function<Scalar(Size)>& allowed) {
  const Tensor positions = replay(place, positionsIn(place.cell->firstContent.shape()));
  const Size count = positions.numel();
  const Tensor flat = padAxis(flatten(positions), 0, 0, 1);  // So that it is never empty.
  const auto positionOf = [&](Size element) {
    return Scalar::of(select(flat, 0, min(element, count))).size();
  };
  Scalar holds = true;
  Size inner = 1;
  Size continuing = 1;  // The stride with which the next axis would continue the run.
  for (int64_t axis = positions.rank(); axis-- > 0;) {
    const Size size = positions.size(axis);
    if (size == 1) continue;
    const Size stride = positionOf(inner) - positionOf(0);
    const Scalar continues = either(isEqual(size, 1), isEqual(stride, continuing));
    holds = both(holds, either(continues, allowed(inner)));
    continuing = choose(isEqual(size, 1), continuing, stride * size).size();
    inner = inner * size;
  }
  return holds;
}

}  // namespace

Scalar isContiguous(const Place& place) {
  return everyRun(place, [](Size) { return false; });
}

Scalar canView(const Place& place, const Shape& shape) {
  // No axis of the new shape may span two runs.
  return everyRun(place, [&](Size inner) {
    Scalar atBoundary = false;
    for (size_t axis = 0; axis <= shape.size(); ++axis) {
      atBoundary = either(atBoundary, isEqual(inner, product(std::span(shape).subspan(axis))));
    }
    return atBoundary;
  });
}

}  // namespace jit2onnx
