#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Polynomials, EachElementHasItsOwnDegree) {
  for (const char* call :
       {"torch.special_chebyshev_polynomial_t(x, y), torch.special_chebyshev_polynomial_u(x, y)",
        "torch.special_chebyshev_polynomial_v(x, y), "
        "torch.special_shifted_chebyshev_polynomial_w(x, 3)",
        "torch.special_hermite_polynomial_h(x, y), torch.special_hermite_polynomial_he(x, y)",
        "torch.special_laguerre_polynomial_l(x, y), torch.special_legendre_polynomial_p(x, y)"}) {
    for (const char* dtype : {"float64"}) {
      EXPECT_TRUE(agreesOn(call, kFiniteReals, dtype));
    }
  }
}

TEST(Polynomials, ADegreeThatIsNotFiniteGivesZero) {
  EXPECT_TRUE(agreesOn("torch.special_hermite_polynomial_h(x.nan_to_num(0.5, 1.0, 2.0), y)",
                       "[float('nan'), float('inf'), float('-inf'), 3.0]", "float32"));
}

}  // namespace
}  // namespace jit2onnx::test
