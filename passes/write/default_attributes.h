#pragma once

namespace onnx {
class NodeProto;
}

namespace jit2onnx {

/// Leaves out what a node's schema says anyway. Some runtimes take another path, or a wrong one,
/// for an attribute that is there: OpenCV does for the `beta` of HardSigmoid.
void dropDefaultAttributes(::onnx::NodeProto& node, int opset);

}  // namespace jit2onnx
