#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Factorizations, MatchPyTorch) {
  EXPECT_TRUE(agrees("torch.linalg_lu(a)", {"a:float64[b,m,n]"}, {.opset = 9, .empty = true}));
  EXPECT_TRUE(agrees("a.det(), a.slogdet(), a.logdet()", {"a:float64[b,n,n]"}, {.empty = true}));
  EXPECT_TRUE(agrees("torch.linalg_cholesky(a @ a.transpose(1, 2))", {"a:float64[b,3,6]"}));
  EXPECT_TRUE(agrees("torch.orgqr(a, t)", {"a:float32[b,4,3]", "t:float32[b,2]"}));
}

TEST(Factorizations, ReportSingularMatrices) {
  EXPECT_TRUE(agrees("torch.linalg_lu_factor_ex(a), a.slogdet(), torch.linalg_cholesky_ex(a)",
                     {"a:float32[3,3]"}, {.examples = {"torch.ones(3, 3)", "torch.zeros(3, 3)"}}));
}

}  // namespace
}  // namespace jit2onnx::test
