// What those operators mean in ONNX.

#include <jit2onnx/symbolic.h>

namespace {

using namespace jit2onnx;

/// From standard operators.
Tensor softCap(Call& call) {
  const Scalar limit = call.scalar("limit");
  return op("Tanh", {call.tensor("x") / limit}) * limit;
}

/// As a node of another domain, here one for which ONNX Runtime has a kernel.
Tensor quickGelu(Call& call) {
  const Tensor x = call.tensor("x");
  return customOp("com.microsoft", "QuickGelu", {x}, {{"alpha", call.real("alpha")}},
                  {x.type()})[0];
}

/// The operator returns nothing, so the symbolic gives the new content of `x`.
Tensor decay(Call& call) { return call.tensor("x") * (1 - call.real("rate")); }

// Each holds while its handle lives: here, from when the library is loaded.
const Registration kSoftCap = registerSymbolic("acme::soft_cap", softCap);
const Registration kQuickGelu = registerSymbolic("acme::quick_gelu", quickGelu);
const Registration kDecay = registerSymbolic("acme::decay", decay);

}  // namespace
