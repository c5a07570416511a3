#include <jit2onnx/symbolic.h>

namespace {

using namespace jit2onnx;

Tensor tanhFromSigmoid(Call& call) { return op("Sigmoid", {call.tensor("self") * 2}) * 2 - 1; }

const Registration kTanh = registerSymbolic("aten::tanh", tanhFromSigmoid);

}  // namespace
