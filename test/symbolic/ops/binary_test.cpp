#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Binary, SpecialValues) {
  for (const char* call :
       {"torch.atan2(x, y), torch.hypot(x, y), torch.xlogy(x, y)",
        "torch.logaddexp(x, y), torch.logaddexp2(x, y), torch.copysign(x, y.nan_to_num())",
        "torch.floor_divide(x, y), x % y, x.fmod(y), x ** y, x ** 0.5"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

TEST(Binary, IntegersAreExactAndWrap) {
  for (const char* call :
       {"x ** y, x ** 39, 3 ** x",
        "x / 300, torch.floor_divide(x, 7), x % 7, x.fmod(7), x.div(7, rounding_mode='trunc')"}) {
    for (const char* dtype : {"int64", "int32", "uint8"}) {
      for (const int opset : {9, 18}) {
        EXPECT_TRUE(agreesOn(call, kIntegers, dtype, opset));
      }
    }
  }
}

TEST(Binary, ThreeOperands) {
  for (const char* call :
       {"x.lerp(y, 0.8), x.lerp(y, x), x.addcmul(x, y, value=2), x.addcdiv(y, x + 9)"}) {
    for (const char* dtype : {"float32"}) {
      EXPECT_TRUE(agreesOn(call, kFiniteReals, dtype));
    }
  }
}

TEST(Binary, ANumberOutsideTheRangeOfHalfIsNotRoundedToIt) {
  EXPECT_TRUE(agreesOn("x * 1e6, y / 1e-9", "[0.0, 1e-3, -1e-5]", "float16"));
  EXPECT_TRUE(agreesOn("x / 1e5, y * 1e-8 * 1e4", "[0.0, 6e4, -3e4]", "float16"));
  EXPECT_EQ(operators("x * 0.1", {"x:float16[n]"}), Strings{"Mul"});
}

}  // namespace
}  // namespace jit2onnx::test
