#pragma once

#include <ATen/core/ivalue.h>

#include "symbolic/emit/value.h"

namespace jit2onnx {

/// Whether the object holds the weights of a quantized layer.
bool isPackedWeight(const c10::IValue& object);
/// Whether it is a layer that `optimize_for_mobile` has packed. Its state is the layer's arguments.
bool isMobileContext(const c10::IValue& object);
/// Its content, as symbolic/forms/quantized/packed.h lays it out. That of a recurrent layer is a
/// pair of linear ones. `path` is where the module keeps it, or empty.
Value unpackedWeight(const c10::IValue& object, const std::string& path);

}  // namespace jit2onnx
