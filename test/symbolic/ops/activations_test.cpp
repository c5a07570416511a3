#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Activations, MatchPyTorch) {
  for (const char* call :
       {"x.relu(), torch.relu6(x), torch.hardtanh(x), torch.leaky_relu(x, 0.2), torch.rrelu(x)",
        "torch.elu(x, 2, 3, 0.5), torch.elu(x), torch.selu(x), torch.celu(x, 2)",
        "torch.silu(x), torch.mish(x), torch.hardswish(x), torch.hardsigmoid(x)",
        "torch.gelu(x), torch.gelu(x, approximate='tanh'), torch.softplus(x, 2, 1), "
        "torch.log_sigmoid(x)",
        "torch.threshold(x, 0.5, 3), x.hardshrink(), torch.softshrink(x), torch.glu(x)",
        "(x * y).softmax(0), (x * y).log_softmax(-1), torch.prelu(x * y, x)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      for (const int opset : {9, 20}) {
        EXPECT_TRUE(agreesOn(call, kFiniteReals, dtype, opset));
      }
    }
  }
}

TEST(Activations, GeluIsOneNodeWhereTheOpsetHasIt) {
  EXPECT_EQ(operators("torch.gelu(x)", {"x:float32[n]"}, {.opset = 20}), Strings{"Gelu"});
}

TEST(Activations, GuardNaNOnlyOnRequest) {
  for (const char* call :
       {"x.relu()", "torch.relu6(x)", "torch.leaky_relu(x)", "torch.hardsigmoid(x)"}) {
    EXPECT_EQ(operators(call, {"x:float32[n]"}).size(), 1);
    EXPECT_THAT(operators(call, {"x:float32[n]"}, {.nanGuards = true}), testing::Contains("IsNaN"));
  }
}

}  // namespace
}  // namespace jit2onnx::test
