#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Calculus, MatchesPyTorch) {
  for (const char* call :
       {"y.diff(2), y.diff(1, 0, y)", "torch.trapezoid(y, x), torch.trapz(y, dx=2.)",
        "torch.cumulative_trapezoid(y, x)", "torch.gradient(y, edge_order=2)",
        "torch.gradient(y, spacing=[x], dim=[1], edge_order=2)"}) {
    EXPECT_TRUE(agrees(call, {"y:float64[3,n]", "x:float64[n]"}, {.empty = true}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
