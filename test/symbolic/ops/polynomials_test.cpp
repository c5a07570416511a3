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

}  // namespace
}  // namespace jit2onnx::test
