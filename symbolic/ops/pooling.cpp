#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor pool(Call& call, const char* type) {
  const Tensor x = call.tensor("self");
  require(x.rank() == 4, "it needs a batch axis");
  const Ints kernel = call.integers("kernel_size", 2);
  const Ints strides = call.integers("stride").empty() ? kernel : call.integers("stride", 2);
  Ints pads = call.integers("padding", 2);
  Shape shape = x.shape();
  for (size_t i = 0; i < 2; ++i) {
    shape[i + 2] = floorDiv(shape[i + 2] + (2 * pads[i]) - kernel[i], strides[i]) + 1;
    pads.push_back(pads[i]);
  }
  Attributes attributes = {{"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}};
  if (call.has("count_include_pad"))
    attributes.emplace_back("count_include_pad", call.flag("count_include_pad"));
  if (call.has("dilation"))
    require(call.integers("dilation", 2) == Ints{1, 1}, "dilation is not supported");
  return shapedOp(type, {x}, attributes, shape);
}

Tensor adaptiveAverage(Call& call) {
  require(call.integers("output_size", 2) == Ints{1, 1} && call.tensor("self").rank() == 4,
          "only global pooling is supported");
  return op("GlobalAveragePool", {call.tensor("self")});
}

}  // namespace

void addPooling(Registry& rules) {
  rules.add("aten::max_pool2d", [](Call& call) { return pool(call, "MaxPool"); }).pointwise();
  rules.add("aten::avg_pool2d", [](Call& call) { return pool(call, "AveragePool"); }).pointwise();
  rules.add("aten::adaptive_avg_pool2d", adaptiveAverage);
}

}  // namespace jit2onnx
