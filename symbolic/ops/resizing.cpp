#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Symbolic upsample(const char* mode) {
  return [=](Call& call) {
    needOpset(11, "resizing");
    const Tensor x = call.tensor("input");
    Shape shape = {x.size(0), x.size(1)};
    std::ranges::copy(call.sizes("output_size"), std::back_inserter(shape));
    const char* coordinates = !call.has("align_corners")
                                  ? "asymmetric"
                                  : (call.flag("align_corners") ? "align_corners" : "half_pixel");
    const Tensor none = full({0}, 0, DType::Float32);
    return shapedOp("Resize", {x, none, none, toTensor(shape)},
                    {{"mode", mode},
                     {"coordinate_transformation_mode", coordinates},
                     {"nearest_mode", "floor"}},
                    shape);
  };
}

}  // namespace

void addResizing(Registry& rules) {
  rules.add("aten::upsample_nearest2d", upsample("nearest"));
  rules.add("aten::upsample_bilinear2d", upsample("linear"));
}

}  // namespace jit2onnx
