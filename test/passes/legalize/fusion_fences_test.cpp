#include "passes/legalize/activation_fences.h"
#include "passes/legalize/norm_fences.h"
#include "symbolic/support/message.h"
#include "test/support/graph_text.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

std::string rmsNorm(const std::string& dtype, const std::string& width) {
  return message("g (", dtype, "[3,", width, "] x) => (y) <", dtype, " two = {2}, ", dtype,
                 " e = {0.5}, ", dtype, R"([2] w = {3, 4}, int64[1] last = {-1}> {
    squares = Pow (x, two)
    mean = ReduceMean (squares, last)
    sum = Add (mean, e)
    root = Sqrt (sum)
    unit = Div (x, root)
    y = Mul (unit, w) })");
}

TEST(NormFences, LeaveAPlainFloat32NormToBeFused) {
  const std::string plain = rmsNorm("float", "2");
  EXPECT_EQ(after(fenceLooseNormFusions, plain), spelledOut(plain));
  EXPECT_THAT(after(fenceLooseNormFusions, rmsNorm("double", "2")), HasSubstr("Sum"));
  EXPECT_THAT(after(fenceLooseNormFusions, rmsNorm("float", "1")), HasSubstr("Sum"));
}

TEST(NormFences, KeepWhatOnlyLooksLikeANorm) {
  const std::string weight = "torch.arange(1., 9.)";
  const auto root = [](const std::string& x, const std::string& epsilon = "0.25") {
    return message("((", x, ").pow(2).mean(-1, True) + ", epsilon, ").sqrt()");
  };
  const std::string centred = "x - x.mean(-1, True)";
  const std::string flipped = "x.mean(-1, True) - x";
  for (const std::string& unit : Strings{
           "x / " + root("x", "x.size(0)"),
           "x / " + root("x", weight),
           "x / (torch.tensor(0.25) + x.pow(2).mean(-1, True)).sqrt()",
           "x / (x.pow(4).mean(-1, True) + 0.25).sqrt()",
           "x / (x.pow(2).mean(-1) + 0.25).sqrt()[:, None]",
           "x[:, :1] / " + root("x[:, :1]") + " + 0",
           "x[0] / " + root("x[0]"),
           root("x") + " / x.exp()",
           message("(", flipped, ") / ", root(flipped)),
           message("((", centred, ") / ", root(centred), ").double()"),
       }) {
    const std::string scaled = message("(", weight, " * (", unit, ") + ", weight, ").float()");
    EXPECT_TRUE(agrees(scaled, {"x:float32[n,8]"}));
  }
}

TEST(NormFences, KeepTheCastBeforeANorm) {
  const std::string source = R"(def forward(self, x):
  y, w = x.float(), torch.arange(8.)
  centred = y - y.mean(-1, True)
  return centred / (centred.pow(2).mean(-1, True) + 0.25).sqrt() * w + w
)";
  for (const char* input : {"x:int64[n,8]", "x:float16[n,8]", "x:float64[n,8]"})
    EXPECT_TRUE(agrees(source, {input}));
}

TEST(NormFences, KeepANarrowNormFromAOnePassVariance) {
  const std::string source = "torch.layer_norm(x, [x.size(1)], x[0], x[1])";
  EXPECT_THAT(operators(source, {"x:float32[2,4]"}, {.opset = 14}), Contains("Sum"));
  EXPECT_THAT(operators(source, {"x:float32[2,8]"}, {.opset = 14}), Not(Contains("Sum")));
}

TEST(GeluFences, StandOnlyWhereTheFusionWouldFail) {
  const std::string gelu =
      "x * 0.5 * (1 + (0.7978845608028654 * (x + 0.044715 * x.pow(3))).tanh())";
  EXPECT_THAT(operators(gelu, {"x:float32[n,4]"}), Not(Contains("Sum")));
  EXPECT_TRUE(agrees(gelu + " * x, ((x + 0) * 0.5).exp()", {"x:float32[n,4]"}));
  EXPECT_TRUE(agrees(gelu, {"x:float32[]"}));
}

TEST(ReluFences, ReplaceOnlyThoseThatCannotMerge) {
  EXPECT_THAT(after(replaceRelusThatCannotMerge, "g (double[2] x) => (y) { y = Relu (x) }"),
              HasSubstr("Max"));
  EXPECT_THAT(after(replaceRelusThatCannotMerge, "g (float[2] x) => (y) { y = Relu (x) }"),
              HasSubstr("Relu"));
  EXPECT_TRUE(agrees("x.relu().clamp(-1, 2)", {"x:int32[n,4]"}));
}

}  // namespace
}  // namespace jit2onnx::test
