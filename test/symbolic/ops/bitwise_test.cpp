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

TEST(Bitwise, KnownMasksNeedNoAxisOfBits) {
  const char* masks =
      "x & 0, x & 6, torch.bitwise_and(90, x), x | 5, x ^ -3, x & -8, x ^ -1, x & "
      "9223372036854775806";
  EXPECT_TRUE(agreesOn(masks, kIntegers, "int64", 9));
  EXPECT_TRUE(agreesOn("x & 90, x ^ -3, x & 1431655765", kIntegers, "int32", 13));
  EXPECT_THAT(operators(masks, {"x:int64[n]"}, {.opset = 13}),
              testing::Not(testing::Contains("MatMul")));
}

TEST(Bitwise, NumbersAtEveryOpset) {
  const char* source = R"(def forward(self, a: int, b: int):
    return a & b, a | b, a ^ b, a & 3, a ^ -2, 5 | a, a << b, a >> b, a << 63, a >> 63, a >> 2
)";
  const Strings pairs = {"5, 3", "-9, 1", "-77, 63", "77, 63", "4611686018427387905, 62", "-6, 0"};
  for (const int opset : {9, 17, 18}) {
    EXPECT_TRUE(agrees(source, {"a:int", "b:int"}, {.opset = opset, .examples = pairs}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
