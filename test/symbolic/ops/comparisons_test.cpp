#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Comparisons, SpecialValues) {
  for (const char* call :
       {"x == y, x != y, x <= y, x > y, torch.isclose(x, y, 0.1, 0.0, True)",
        "torch.maximum(x, y), torch.fmin(x, y), torch.heaviside(x, y)",
        "x.clamp(min=0), x.clamp(-1, 2), x.clamp(2, -1), x.clamp(max=float('nan')), x.clamp(y)"}) {
    for (const char* dtype : {"float32", "float64"}) {
      for (const int opset : {9, 11, 18}) {
        EXPECT_TRUE(agreesOn(call, kReals, dtype, opset));
      }
    }
  }
}

TEST(Comparisons, IntegersThatDifferInTheirLowHalves) {
  for (const char* call : {"torch.maximum(x, y), torch.minimum(x, y), x.clamp(0, 5), x.relu()"}) {
    for (const char* dtype : {"int64"}) {
      EXPECT_TRUE(agreesOn(call, kIntegers, dtype));
    }
  }
}

TEST(Comparisons, Bools) {
  EXPECT_TRUE(agrees("torch.maximum(a, b), a < b, torch.where(a, b, ~b), a.masked_fill(b, 1)",
                     {"a:bool[n,4]", "b:bool[4]"}));
}

}  // namespace
}  // namespace jit2onnx::test
