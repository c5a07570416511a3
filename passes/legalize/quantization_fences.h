#pragma once

namespace jit2onnx {

class Draft;

/// Works around Fault::UnsafeIntegerFusions. It puts a Max with minus infinity in each place where
/// the runtime's rewrite would be wrong: that changes no value, and no rewrite crosses it.
void fenceUnsafeIntegerFusions(Draft& graph);

}  // namespace jit2onnx
