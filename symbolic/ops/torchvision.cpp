#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

Tensor nms(Call& call) {
  const Tensor boxes = unsqueeze(call.tensor("dets"), {0});
  const Tensor scores = unsqueeze(call.tensor("scores"), {0, 1});
  const Tensor threshold = reshape(call.scalar("iou_threshold").tensor(DType::Float32), {1});
  // ONNX puts y before x, which makes no difference to an overlap.
  const Tensor kept = op("NonMaxSuppression", {boxes, scores, constant(Ints{kMaxInt}), threshold});
  return select(kept, 1, 2);
}

Tensor roiAlign(Call& call) {
  const Tensor x = call.tensor("input");
  const Tensor rois = call.tensor("rois");
  const Scalar scale = call.scalar("spatial_scale");
  const Tensor corners = scale.known() ? narrow(rois, 1, 1, 4) : narrow(rois, 1, 1, 4) * scale;
  const int64_t height = call.integer("pooled_height");
  const int64_t width = call.integer("pooled_width");
  Attributes attributes = {
      {"output_height", height},
      {"output_width", width},
      {"spatial_scale", scale.known() ? scale.real() : 1.0},
      {"sampling_ratio", std::max<int64_t>(call.integer("sampling_ratio"), 0)}};
  const bool aligned = call.flag("aligned");
  if (aligned || opset() >= 16) {
    attributes.emplace_back("coordinate_transformation_mode",
                            aligned ? "half_pixel" : "output_half_pixel");
  }
  return shapedOp("RoiAlign", {x, corners, cast(select(rois, 1, 0), DType::Int64)}, attributes,
                  {rois.size(0), x.size(1), height, width});
}

}  // namespace

void addTorchvision(Registry& rules) {
  rules.add("torchvision::nms", nms).contiguous().since(10);
  rules.add("torchvision::roi_align", roiAlign).contiguous().since(10);
}

}  // namespace jit2onnx
