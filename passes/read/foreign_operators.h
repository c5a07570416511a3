#pragma once

namespace jit2onnx {

/// An archive loads only if every operator that it names is registered, even on paths that never
/// run. This declares torchvision's, unless its library already has. They cannot be run.
void declareTorchvisionOperators();

}  // namespace jit2onnx
