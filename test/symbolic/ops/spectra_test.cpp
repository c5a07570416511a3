#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Spectra, MatchPyTorch) {
  EXPECT_TRUE(agrees("torch.linalg_svdvals(a), torch.linalg_pinv(a), torch.linalg_matrix_rank(a)",
                     {"a:float64[b,m,n]"},
                     {.examples = {"torch.randn(2, 9, 14).double()", "torch.ones(1, 4, 3).double()",
                                   "torch.zeros(1, 2, 2).double()", "torch.ones(0, 2, 3).double()",
                                   "torch.randn(1, 30, 30).double()"}}));
  EXPECT_TRUE(agrees("torch.linalg_eigvalsh(a, 'U')", {"a:float64[b,n,n]"}, {.empty = true}));
}

}  // namespace
}  // namespace jit2onnx::test
