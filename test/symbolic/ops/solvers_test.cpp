#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Solvers, MatchPyTorch) {
  for (const char* call : {"a.inverse(), torch.linalg_solve(a, y), a.matrix_power(-3)",
                           "torch.linalg_solve_triangular(a, y, upper=True)",
                           "torch.cholesky_solve(y, a), (a * 3).matrix_exp()"}) {
    EXPECT_TRUE(agrees(call, {"a:float64[b,n,n]", "y:float64[b,n,2]"}, {.empty = true}));
  }
  EXPECT_TRUE(agrees("a.inverse()", {"a:float32[2,2]"},
                     {.opset = 9, .examples = {"torch.tensor([[0., 2.], [3., 0.]])"}}));
}

TEST(Solvers, RefuseAnAmbiguousRightHandSide) {
  EXPECT_THAT(refusal("torch.linalg_solve(a, y)", {"a:float32[b,3,3]", "y:float32[3,3]"}),
              testing::HasSubstr("vectors or matrices"));
}

}  // namespace
}  // namespace jit2onnx::test
