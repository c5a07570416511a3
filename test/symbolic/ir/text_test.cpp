#include "symbolic/ir/text.h"

#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

TEST(Text, ShowsOnlyWhatIsLiveAndNumbersValuesInOrder) {
  EXPECT_EQ(spelledOut(R"(
    g (float[n,2] x) => (y) <float[2] w = {1, 2.5}> {
      unused = Neg (x)
      scaled = Mul (x, w)
      y = LeakyRelu <alpha = 0.25> (scaled)
    })"),
            "main (float[?, 2] x) => (float[?, 2] v1)\n"
            "<float[2] c0 = {1.0, 2.5}>\n"
            "{\n"
            "  v0 = Mul (x, c0)\n"
            "  v1 = LeakyRelu <alpha = 0.25> (v0)\n"
            "}\n");
}

TEST(Text, ReadsBackAsItWasWritten) {
  const std::string text = spelledOut(R"(
    g (float[3] x, bool c, int64 n) => (z) <bool yes = {1}> {
      y, spare = If (c) <then_branch = a () => (p, q) { p = Abs (x)  q = Exp (x) },
                         else_branch = b () => (r, x) { r = Neg (x) }>
      z = Loop (n, yes, y) <body = step (i, go, s) => (go, t) { t = Add (s, x) }>
    })");
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr("If"), testing::HasSubstr("Loop"),
                                   testing::Not(testing::HasSubstr("Exp"))));
  EXPECT_EQ(spelledOut(text), text);
}

}  // namespace
}  // namespace jit2onnx::test
