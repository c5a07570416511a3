#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Norms, MatchPyTorch) {
  for (const std::string order : {"0", "1", "2", "-1.5", "float('inf')", "-float('inf')"}) {
    EXPECT_TRUE(agrees("torch.linalg_vector_norm(x, " + order + ", [0])", {"x:float32[n,3]"},
                       {.opset = 9, .empty = true}));
  }
  for (const std::string order : {"'fro'", "'nuc'", "1", "-2", "float('inf')"}) {
    EXPECT_TRUE(
        agrees("torch.linalg_matrix_norm(x, " + order + ", [2, 0], True)", {"x:float64[3,n,4]"}));
  }
  EXPECT_TRUE(agrees("x.renorm(2, 0, 1.), torch.dist(x, x[0], 3)", {"x:float32[n,3]"}));
}

}  // namespace
}  // namespace jit2onnx::test
