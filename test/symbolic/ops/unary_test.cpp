#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Unary, ElementaryFunctionsKeepTheirPrecision) {
  for (const char* call :
       {"x.cos(), x.tan(), x.asin(), x.acos(), x.atan()",
        "x.sinh(), x.cosh(), x.asinh(), x.acosh(), x.atanh()",
        "x.expm1(), x.log1p(), x.exp2(), x.rsqrt(), x.sinc(), x.logit(0.1)", "x * x.sigmoid()"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

TEST(Unary, SignsAndRounding) {
  for (const char* call : {"x.sign(), x.signbit(), x.trunc(), x.frac(), x.round(), x.angle()",
                           "x.nan_to_num(), x.isfinite(), x.isposinf(), x.isneginf()"}) {
    for (const char* dtype : {"float16", "float32"}) {
      for (const int opset : {9, 18}) {
        EXPECT_TRUE(agreesOn(call, kReals, dtype, opset));
      }
    }
  }
}

TEST(Unary, Integers) {
  for (const char* call : {"x.sign(), x.abs(), x.square(), -x, x.floor(), x.isnan(), x.sqrt()"}) {
    for (const char* dtype : {"int64", "uint8"}) {
      EXPECT_TRUE(agreesOn(call, kIntegers, dtype));
    }
  }
}

TEST(Unary, LogarithmsOfPowersAreWhole) {
  EXPECT_TRUE(
      agreesOn("x.log2().floor(), x.log10().floor()", "[8.0, 8192.0, 1e3, 1e6]", "float32"));
}

}  // namespace
}  // namespace jit2onnx::test
