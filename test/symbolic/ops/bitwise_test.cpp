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

TEST(Bitwise, TheEndsOfEveryIntegerType) {
  const std::string ends =
      "[0, 1, -1, 7, 8, 15, 16, 31, 32, 127, 128, 32767, 32768, 2147483647, 2147483648, "
      "6148914691236517205, 9223372036854775807, -9223372036854775807 - 1]";
  for (const char* dtype : {"uint8", "int8", "int16", "int32", "int64"}) {
    for (const int opset : {9, 13, 17, 18}) {
      EXPECT_TRUE(agreesOn("x & y, x | y, x ^ y, ~x, x << y, x >> y, x & -2, x | 85, x ^ 127", ends,
                           dtype, opset));
    }
  }
}

TEST(Bitwise, MixedTypesAndEmptyTensors) {
  for (const int opset : {9, 17}) {
    EXPECT_TRUE(agrees("x & y, x | b, y ^ b, x & x.sum()",
                       {"x:uint8[n,k]", "y:int8[k]", "b:bool[n,1]"},
                       {.opset = opset, .empty = true}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
