#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Bessel, MatchesPyTorch) {
  for (const char* call :
       {"x.i0(), torch.special_i0e(x), torch.special_i1(x), torch.special_i1e(x)",
        "torch.special_modified_bessel_k0(x), torch.special_scaled_modified_bessel_k1(x)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

TEST(Bessel, RefusesFloat64WherePyTorchIsInexact) {
  EXPECT_THAT(refusal("torch.special_bessel_j0(x)", {"x:float64[n]"}),
              testing::HasSubstr("accuracy"));
}

TEST(Bessel, OscillatingKinds) {
  for (const char* call :
       {"torch.special_bessel_j0(x), torch.special_bessel_j1(x), torch.special_airy_ai(x)",
        "torch.special_bessel_y0(x), torch.special_bessel_y1(x), "
        "torch.special_spherical_bessel_j0(x)"}) {
    for (const char* dtype : {"float32"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
