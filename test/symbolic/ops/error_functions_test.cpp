#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(ErrorFunctions, MatchPyTorch) {
  for (const char* call : {"x.erf(), x.erfc(), x.erfinv(), torch.special_erfcx(x)",
                           "torch.special_ndtr(x), torch.special_log_ndtr(x), "
                           "torch.special_ndtri(x), torch.special_entr(x)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
