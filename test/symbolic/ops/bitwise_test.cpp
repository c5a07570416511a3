#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Bitwise, IntegersAtEveryOpset) {
  for (const char* call : {"x & y, x | y, x ^ y, ~x, x & 15", "x << y, x >> y",
                           "torch.gcd(x.fmod(1000), y.fmod(999)), torch.lcm(x % 11, y % 7)"}) {
    for (const char* dtype : {"int64", "int32", "uint8"}) {
      for (const int opset : {9, 18}) {
        EXPECT_TRUE(agreesOn(call, kIntegers, dtype, opset));
      }
    }
  }
}

TEST(Bitwise, DigitsOfFloats) {
  for (const char* call : {"torch.frexp(x), torch.ldexp(x, y.nan_to_num().clamp(-9, 9).to(3))",
                           "torch.nextafter(x, y) == x, (torch.nextafter(x, y).to(7) - x) * 1e15",
                           "x.logical_xor(y), x.logical_and(y), x.logical_not()"}) {
    for (const char* dtype : {"float32", "float64"}) {
      EXPECT_TRUE(agreesOn(call, kReals, dtype));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
