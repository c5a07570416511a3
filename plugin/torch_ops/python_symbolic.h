#pragma once

#include "jit2onnx/symbolic.h"

namespace jit2onnx {

/// A rule that has Python run the symbolic that was written for torch.onnx.export under `name`.
/// That symbolic builds a TorchScript graph of ONNX nodes, which the rule then emits.
Symbolic pythonSymbolic(std::string name);

}  // namespace jit2onnx
