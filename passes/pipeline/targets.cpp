#include "passes/pipeline/targets.h"

#include <algorithm>
#include <array>

#include "jit2onnx/errors.h"
#include "symbolic/target/target.h"

namespace jit2onnx {

std::span<const NamedTarget> allTargets() {
  static constexpr auto kTargets = std::to_array<NamedTarget>({
      {Target::OnnxRuntime, "onnxruntime", onnxRuntimeTarget},
      {Target::Onnx, "onnx", specificationTarget},
      {Target::OpenVino, "openvino", openVinoTarget},
      {Target::OpenCv, "opencv", openCvTarget},
      {Target::TensorRt, "tensorrt", tensorRtTarget},
  });
  return kTargets;
}

const TargetProfile& profileOf(Target target) {
  const auto found = std::ranges::find(allTargets(), target, &NamedTarget::target);
  if (found == allTargets().end())
    throw UsageError(message("there is no target number ", static_cast<int>(target)));
  return found->profile();
}

}  // namespace jit2onnx
