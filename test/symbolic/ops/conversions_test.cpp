#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Conversions, BetweenDtypes) {
  for (const char* call : {"x.to(11), x.to(3), x.to(5), x.to(7, False, True), x.type_as(y > 0)"}) {
    for (const char* dtype : {"float32"}) {
      EXPECT_TRUE(agreesOn(call, kFiniteReals, dtype));
    }
  }
}

TEST(Conversions, AliasOnlyWhenNothingChanges) {
  for (const std::string call :
       {"y.to(6)", "y.to(6, False, True)", "y.to(7)", "y.positive()", "y.conj()"}) {
    EXPECT_TRUE(agrees("def forward(self, x):\n  y = x * 2\n  " + call + ".add_(1)\n  return y",
                       {"x:float32[n]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
