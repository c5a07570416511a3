#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Gamma, MatchesPyTorch) {
  for (const char* call : {"x.lgamma(), x.digamma(), torch.mvlgamma(x.abs() + 2, 3)",
                           "torch.igamma(x, y), torch.igammac(x, y)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

TEST(Gamma, Zeta) {
  for (const char* call : {"torch.polygamma(1, x + 0.1), torch.polygamma(2, x), "
                           "torch.special_zeta(x, y), torch.special_zeta(3, y)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kFiniteReals, dtype));
    }
  }
}

TEST(Gamma, HugeArgumentsDoNotLoopForever) {
  EXPECT_TRUE(agreesOn("torch.igamma(x, y)", "[9990.0, 1e4, 10100.0, 1e30]", "float64"));
}

TEST(Gamma, ZetaAtInfinity) {
  const std::string values = "[float('inf'), float('-inf'), 0.0, 0.5, 1.0, 2.0, 3.0, -0.5, -1.5]";
  EXPECT_TRUE(agreesOn("torch.special_zeta(x, y), torch.polygamma(2, x), torch.polygamma(3, x)",
                       values, "float64"));
}

}  // namespace
}  // namespace jit2onnx::test
