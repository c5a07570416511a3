#pragma once

#include <string_view>

#include "symbolic/ir/attribute.h"
#include "symbolic/ir/onnx_operators.h"
#include "symbolic/ir/tensor.h"

namespace jit2onnx {

enum class Fault : uint8_t;  // In symbolic/target/fault.h.

/// Emits one ONNX node, checked against its schema at the target opset.
///
/// - An attribute that this opset takes as an input, such as `axes`, is passed as that input.
/// - A dtype that the target lacks is widened and cast back where that is exact, or else refused.
/// - A node that the target lacks or gets wrong is expanded into others, or else refused.
/// - A node that was emitted before is reused, and simple operators on constants are folded.
/// - Sizes come from ONNX's inference. Those it cannot tell become new symbols.
Tensor op(std::string_view type, Tensors inputs, Attributes attributes = {});

/// The same, for a result whose sizes the rule knows better than ONNX's inference does.
Tensor shapedOp(std::string_view type, Tensors inputs, Attributes attributes, const Shape& shape);

/// The same, for a node with several outputs. `dims` describes the first few.
Tensors multiOp(std::string_view type, Tensors inputs, Attributes attributes, size_t outputs,
                const std::vector<TensorType::Dims>& dims = {});

/// `x`, of which the rule knows that it has this shape. Emits nothing.
Tensor assumeShape(Tensor x, const Shape& shape);

int opset();
/// Refuses below this opset, in a way that lets the error name the lowest opset that works.
void needOpset(int lowest, std::string_view what);
/// Whether `type` exists at the target opset, and takes `dtype` directly or by exact widening.
bool supports(std::string_view type, DType dtype);
/// The same, without widening.
bool supportsAsItIs(std::string_view type, DType dtype);
/// Whether the target's runtime has this fault, which a rule must then work around.
bool hasFault(Fault fault);
/// Whether the user asked for NaN to pass through pooling and ReLU-like operators.
bool nanGuards();

}  // namespace jit2onnx
