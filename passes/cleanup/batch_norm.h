#pragma once

#include "passes/lower/interface.h"

namespace jit2onnx {

struct Block;

/// Folds each BatchNormalization into the Conv before it, where nothing else uses that Conv or its
/// weights. The new weights are computed when they are written.
void foldBatchNorms(Block& draft, const Interface& interface);

}  // namespace jit2onnx
