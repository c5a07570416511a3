#include "passes/read/foreign_operators.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace jit2onnx {
namespace {

constexpr auto kTorchvisionSchemas = std::to_array<const char*>({
    "torchvision::_cuda_version() -> int _0",
    "torchvision::box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor",
    "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor "
    "bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt "
    "dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor",
    "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    "torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt "
    "pooled_height, SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)",
    "torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt "
    "pooled_height, SymInt pooled_width) -> (Tensor, Tensor)",
    "torchvision::qnms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    "torchvision::qroi_align(Tensor input, Tensor rois, float input_scale, int input_zero_point, "
    "float rois_scale, int rois_zero_point, float spatial_scale, SymInt pooled_height, SymInt "
    "pooled_width, int sampling_ratio, bool aligned) -> Tensor",
    "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor",
    "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width) -> (Tensor, Tensor)",
});

}  // namespace

void declareTorchvisionOperators() {
  for (const char* text : kTorchvisionSchemas) {
    const c10::Symbol name = c10::Symbol::fromQualString(torch::jit::parseSchema(text).name());
    if (!torch::jit::getAllOperatorsFor(name).empty()) continue;
    const auto unavailable = [](torch::jit::Stack&) {
      throw std::runtime_error("torchvision is not loaded");
    };
    torch::jit::registerOperator(
        {text, torch::jit::Operation(unavailable), c10::AliasAnalysisKind::FROM_SCHEMA});
  }
}

}  // namespace jit2onnx
