#include "symbolic/algorithms/unranked.h"

#include "symbolic/emit/conditions.h"
#include "symbolic/emit/op.h"
#include "symbolic/emit/reduce.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/emit/sizes.h"
#include "symbolic/emit/slicing.h"

namespace jit2onnx {

Tensors splitUnranked(Tensor x, int64_t axis, const Shape& lengths) {
  Tensors parts;
  Size start = 0;
  for (const Size& length : lengths) {
    parts.push_back(slice(x, axis, start, start + length));
    start = start + length;
  }
  return parts;
}

Tensor stackUnranked(const Tensors& parts, Size axis) {
  const Tensor shape = shapeOf(parts.at(0));
  const Size position = wrapIndex(axis, shape.size(0) + 1);
  const Tensor before = slice(shape, 0, 0, position);
  const Tensor after = slice(shape, 0, position);
  const auto count = [](Tensor sizes) {
    return max(toSize(reduce("ReduceProd", padAxis(sizes, 0, 0, 1, 1), {0}, false)), 0);
  };
  Tensors columns;
  for (const Tensor& part : parts)
    columns.push_back(reshape(part, {count(before), 1, count(after)}));
  const Tensor stacked = concat({before, toTensor(Shape{parts.size()}), after}, 0);
  return op("Reshape", {concat(columns, 1), stacked}, {{"allowzero", 1}});
}

}  // namespace jit2onnx
