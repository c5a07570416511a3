#include "symbolic/algorithms/random.h"

#include <string>

#include "symbolic/emit/op.h"
#include "symbolic/emit/shapes.h"
#include "symbolic/support/refusal.h"

namespace jit2onnx {
namespace {

Tensor draws(const std::string& type, const Shape& shape, DType dtype) {
  require(!isComplex(dtype), "complex random numbers are not supported");
  if (dtype != DType::Float64) dtype = DType::Float32;
  if (shape.empty() || !allKnown(shape)) {
    return shapedOp(type + "Like", {full(shape, 0, dtype)}, {}, shape);
  }
  return shapedOp(type, {}, {{"shape", valuesOf(shape)}, {"dtype", dtype}}, shape);
}

}  // namespace

Tensor uniformDraws(const Shape& shape, DType dtype) {
  return draws("RandomUniform", shape, dtype);
}
Tensor normalDraws(const Shape& shape, DType dtype) { return draws("RandomNormal", shape, dtype); }

}  // namespace jit2onnx
