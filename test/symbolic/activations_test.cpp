#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Activations, MatchPyTorch) {
  for (const char* call :
       {"torch.relu(x)", "torch.silu(x)", "torch.hardswish(x)", "torch.hardsigmoid(x)",
        "torch.gelu(x)", "torch.gelu(x, approximate='tanh')", "torch.softplus(x, 2, 1)",
        "x.softmax(0)", "x.log_softmax(-1)"}) {
    for (const int opset : {9, 14, 20}) {
      EXPECT_TRUE(agrees(call, {"x:float32[n,4]"}, {.opset = opset}));
    }
  }
}

TEST(Activations, GeluIsOneNodeWhereTheOpsetHasIt) {
  EXPECT_EQ(operators("torch.gelu(x)", {"x:float32[n]"}, {.opset = 20}), Strings{"Gelu"});
}

}  // namespace
}  // namespace jit2onnx::test
