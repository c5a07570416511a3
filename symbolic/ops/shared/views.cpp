#include "symbolic/ops/shared/views.h"

#include "symbolic/emit/arithmetic.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/registry/promotion.h"

namespace jit2onnx {

Symbolic copying(const Symbolic& view) {
  return [view](Call& call) {
    Value result = view(call);
    call.aliases(Aliasing::Fresh);
    return result;
  };
}

Rule& addViewAndCopy(Registry& rules, const std::string& name, const Symbolic& symbolic,
                     const std::vector<FormAdapter>& adapters) {
  rules.add(name + "_copy", copying(symbolic)).contiguous().takes(adapters);
  return rules.add(name, symbolic).takes(adapters);
}

Tensor viewOfSelf(Call& call, Tensor view) {
  if (view.is(call.value(0).tensor())) call.aliases(Aliasing::Reshaped);
  return view;
}

Tensor atLeast(Tensor x, int64_t rank) {
  if (rank < 3 || x.rank() >= 3) return withRank(x, rank);
  return unsqueeze(withRank(x, 2), {2});
}

Tensors grids(Tensors vectors) {
  Shape shape;
  for (const Tensor& vector : vectors) shape.push_back(vector.numel());
  for (int64_t i = 0; i < std::ssize(vectors); ++i) {
    vectors[i] = expand(alongAxis(flatten(vectors[i]), i, std::ssize(shape)), shape);
  }
  return vectors;
}

Tensors inCommonType(Tensors tensors) {
  const DType dtype = commonType(Values{Value(tensors)});
  for (Tensor& x : tensors) x = cast(x, dtype);
  return tensors;
}

}  // namespace jit2onnx
