#include "symbolic/support/torch_release.h"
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

const Strings kMatrices = {"torch.randn(2, 5, 3).double()", "torch.randn(1, 2, 6).double()",
                           "torch.ones(1, 4, 3).double()", "torch.zeros(1, 2, 2).double()",
                           "torch.ones(0, 2, 3).double()"};

TEST(Spectra, SingularVectorsAreOrthonormalAndGiveTheMatrixBack) {
  for (const std::string full : {"True", "False"}) {
    const std::string source =
        "def forward(self, a):\n  u, s, vh = torch.linalg_svd(a, " + full + R"()
  k = s.size(-1)
  return s, u.mT @ u, vh @ vh.mT, (u[..., :k] * s[:, None]) @ vh[:, :k])";
    EXPECT_TRUE(agrees(source, {"a:float64[b,m,n]"}, {.examples = kMatrices}));
    EXPECT_TRUE(agrees(source, {"a:float32[b,2,5]"}));
  }
  EXPECT_TRUE(
      agrees("def forward(self, a):\n  u, s, v = a.svd()\n  return u @ v.mT, a.svd(True, False)",
             {"a:float32[b,4,3]"}));
  EXPECT_THAT(warnings("a.svd()", {"a:float32[3,3]"}),
              testing::Contains(testing::HasSubstr("signs")));
}

TEST(Spectra, EigenvectorsMatchUpToTheirSigns) {
  const auto* source = R"(
def forward(self, a):
  w, v = torch.linalg_eigh(a, 'U')
  return w, v.abs(), (v * w[:, None]) @ v.mT)";
  EXPECT_TRUE(agrees(source, {"a:float64[b,n,n]"}, {.empty = true}));
}

TEST(Spectra, SquareRootsAndPolarFactorsMatch) {
  if (!isTorchAtLeast(2, 14)) GTEST_SKIP() << "these came with PyTorch 2.14";
  // Not symmetric, and not positive definite.
  EXPECT_TRUE(agrees("torch.linalg_matrix_sqrth(a)", {"a:float64[b,n,n]"}, {.empty = true}));
  EXPECT_TRUE(agrees("torch.linalg_polar(a)", {"a:float32[b,5,3]"}, {.empty = true}));
}

TEST(Spectra, QrHasLapacksSigns) {
  for (const char* call : {"torch.linalg_qr(a)", "torch.linalg_qr(a, 'complete')",
                           "torch.linalg_qr(a, 'r')", "torch.linalg_qr(a.triu())"}) {
    EXPECT_TRUE(agrees(call, {"a:float32[b,m,n]"}, {.empty = true}));
  }
}

TEST(Spectra, LeastSquaresGivesWhatEachDriverDoes) {
  for (const std::string driver : {"None", "'gels'", "'gelsd'"}) {
    const std::string call = "torch.linalg_lstsq(a, b, driver=" + driver + ")";
    EXPECT_TRUE(agrees(call, {"a:float64[n,5,3]", "b:float64[n,5,2]"}));
    EXPECT_TRUE(agrees(call, {"a:float64[2,4]", "b:float64[2]"}));
    EXPECT_TRUE(agrees(call, {"a:float64[5,2]", "b:float64[5]"}));
  }
  EXPECT_TRUE(
      agrees("torch.linalg_lstsq(a[:, :1].repeat(1, 3), a, driver='gelsd')", {"a:float64[5,2]"}));
}

}  // namespace
}  // namespace jit2onnx::test
