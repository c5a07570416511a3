#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

const Strings kPair = {"x:float32[n,3]", "y:float32[2]"};

TEST(Foreach, AppliesTheOperatorToEachItem) {
  for (const char* call :
       {"add([x, y], 2)", "add([x, y], [x, y * 3], alpha=0.5)",
        "mul([x, y], [y[0].item(), y[1].item()])", "div([x, y], y[0])", "exp([x, y])",
        "norm([x, y])", "norm([x, y], 1)", "max([x, y])", "maximum([x, y], 0.1)",
        "minimum([x, y], [-x, -y])", "pow(2.0, [x, y])", "addcmul([x, y], [x, y], [x, y], 0.5)",
        "addcdiv([x, y], [x, y], [x.exp(), y.exp()], [y[0].item(), y[1].item()])",
        "lerp([x, y], [-x, -y], 0.25)"}) {
    EXPECT_TRUE(agrees(std::string("torch._foreach_") + call, kPair));
  }
}

TEST(Foreach, WritesThroughViews) {
  EXPECT_TRUE(agrees(R"(
def forward(self, x, y):
  a, b = x.clone(), y.clone()
  torch._foreach_mul_([a[:, 1], b], 3.0)
  torch._foreach_copy_([a[:, 0]], [x[:, 2]])
  torch._foreach_zero_([b[:1]])
  return a, b)",
                     kPair));
}

TEST(FusedAddRelu, IsASumAndARelu) {
  expectAllAgree({"torch._add_relu(x, y[0], alpha=2)", "torch._add_relu_(x * 2, x)"}, kPair, {18});
}

}  // namespace
}  // namespace jit2onnx::test
