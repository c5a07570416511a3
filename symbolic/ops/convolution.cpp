#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor convolution(Call& call) {
  call.ignore({"output_padding", "transposed"});
  require(!call.has("transposed") || !call.flag("transposed"),
          "transposed convolution is not supported");
  const Tensor input = call.tensor("input");
  const Tensor weight = call.tensor("weight");
  const Tensor x = withRank(input, weight.rank());
  const size_t count = weight.rank() - 2;
  const Ints strides = call.integers("stride", count);
  const Ints dilations = call.integers("dilation", count);
  Ints pads = call.integers("padding", count);
  Shape shape = {x.size(0), weight.size(0)};
  for (size_t i = 0; i < count; ++i) {
    const Size extent = ((weight.shape()[i + 2] - 1) * dilations[i]) + 1;
    shape.push_back(floorDiv(x.shape()[i + 2] + (2 * pads[i]) - extent, strides[i]) + 1);
    pads.push_back(pads[i]);
  }
  const Tensor y = shapedOp("Conv", {x, weight, call.optionalTensor("bias")},
                            {{"strides", strides},
                             {"pads", pads},
                             {"dilations", dilations},
                             {"group", call.integer("groups")}},
                            shape);
  return input.rank() < x.rank() ? squeeze(y, {0}) : y;
}

}  // namespace

void addConvolution(Registry& rules) {
  for (const char* name : {"aten::conv1d", "aten::conv2d", "aten::conv3d", "aten::convolution",
                           "aten::_convolution"}) {
    rules.add(name, convolution).pointwise();
  }
}

}  // namespace jit2onnx
