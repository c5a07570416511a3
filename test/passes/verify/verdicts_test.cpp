// A wrong file is never approved, and a right one is never called a mismatch.

#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>

#include "jit2onnx/symbolic.h"
#include "test/passes/verify/exported.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using enum Verification::Outcome;

/// Verifies the file of one program against another.
Verification against(const std::string& exported, const std::string& meant, const Strings& inputs,
                     const VerifyOptions& options = {}) {
  const Exported file(exported, inputs);
  exportToFile(file.module, file.file.name, file.options);
  return verify(scripted(meant, inputs, {}), file.file.name, file.options, options);
}

TEST(Verdicts, FollowTheScaleOfASmallOutput) {
  for (const auto& [exported, meant] : std::vector<std::pair<std::string, std::string>>{
           {"x * 0", "x * 1e-6"},
           {"x * 1e-6", "x * 0"},
           {"x.tanh() * 1e-20", "x.tanh() * 1.1e-20"},
           {"x.sigmoid().sum() * 0", "x.sigmoid().sum() * 1e-9"},
           {"x.tanh().double() * 0", "x.tanh().double() * 1e-12"}}) {
    EXPECT_TRUE(is(Differs, against(exported, meant, {"x:float32[n,4]"}))) << meant;
    EXPECT_TRUE(is(Agrees, Exported(meant, {"x:float32[n,4]"}).verified())) << meant;
  }
  EXPECT_TRUE(is(Differs, against("x.tanh() * 0", "x.tanh() * 1e-4", {"x:float16[n,4]"})));
}

TEST(Verdicts, AllowForOutputsThatAreAllRounding) {
  for (const char* source :
       {"(x - x.mean(1, True)).mean(1)", "x.softmax(1).sum(1) - 1", "(x.tanh() - 16).sigmoid()",
        "torch.layer_norm(x, [40]).mean()", "x.sin() ** 2 + x.cos() ** 2 - 1",
        "torch.gelu(x.tanh() - 6)", "(x @ x.t()).softmax(1) @ x"}) {
    EXPECT_TRUE(is(Agrees, Exported(source, {"x:float32[n,40]"}).verified())) << source;
  }
}

TEST(Verdicts, AllowForPlacesThatAreRoundedOnALongAxis) {
  const Exported resizes("torch.upsample_bilinear2d(x, None, True, [2., 2.])",
                         {"x:float32[2,3,n,9]"});
  EXPECT_TRUE(is(Agrees, resizes.verified({.example = {at::ones({2, 3, 9, 9})}})));
}

TEST(Verdicts, TryLargeValues) {
  const Verification clipped = against("x.relu()", "torch.relu6(x)", {"x:float32[n,4]"});
  EXPECT_TRUE(is(Differs, clipped));
  EXPECT_THAT(clipped.report, HasSubstr("mismatch at n=3 with values 1000 times as large"));
  EXPECT_TRUE(is(Differs, against("x * 1", "x.clamp(max=50.)", {"x:float32[1]"})));
  EXPECT_TRUE(is(Differs, against("x * 1", "x.clamp(min=-50.)", {"x:float32[1]"})));
  EXPECT_TRUE(is(Differs, against("x.relu()", "torch.relu6(x)", {"x:float16[n,4]"})));
  EXPECT_TRUE(is(Differs, against("x.relu()", "torch.relu6(x)", {"x:float32[n]"}, {.atol = 0.01})));
  EXPECT_THAT(Exported("x.exp() / (x.exp() + 1)", {"x:float32[n,8]"}).verified().report,
              HasSubstr("also agrees with n=768; values 10 times as large\n"));
}

TEST(Verdicts, TryLargeSizes) {
  EXPECT_THAT(against("x * 1", "x[:16] * 1", {"x:float32[n]"}).report,
              HasSubstr("mismatch at n=768"));
  EXPECT_TRUE(is(Differs, against("x * 1", "x[:, :512] * 1", {"x:float32[n,m]"})));
  EXPECT_TRUE(is(Differs, against("x + y", "(x + y)[:99]", {"x:float32[n]", "y:float32[m]"})));
  // As far as the model goes, and no further than can be afforded.
  EXPECT_THAT(Exported("x + torch.arange(100)[:x.size(0)]", {"x:float32[n]"}).verified().report,
              HasSubstr("also agrees with n=48;"));
  EXPECT_THAT(Exported("(x.view(-1, 1, 1, 1) * x.view(-1, 1, 1) * x.view(-1, 1) * x).amax()",
                       {"x:float32[n]"})
                  .verified()
                  .report,
              HasSubstr("also agrees with n=48;"));
}

TEST(Verdicts, GiveEachUnnamedAxisASizeOfItsOwn) {
  const std::string source = "x.sum() / (x.size(0) * x.size(1))";
  const Strings inputs = {"x:float32[None,None]"};
  EXPECT_TRUE(is(Differs, against("x.sum() / (x.size(0) * x.size(0))", source, inputs)));
  EXPECT_TRUE(is(Agrees, Exported(source, inputs).verified()));
}

TEST(Verdicts, NameTheBranchesThatNoInputReached) {
  constexpr auto kSource = R"(
def forward(self, x, mode: str):
  assert x.size(0) > 0 and x.size(1) == 4
  if x.dim() == 3 or mode == "other":
    x = x + 1
  if x.size(0) % 2 == 0 and x.size(0) > 0:
    x = x * 2
  if bool(x.sum() == 12345.):
    x = x * 3
    if x.size(0) > 2:
      x = x * 4
  for _ in range(x.size(0) // 5000):
    x = x - 1
  return x)";
  const Verification result = Exported(kSource, {"x:float32[n,4]", "mode=usual"}).verified();
  ASSERT_TRUE(is(Agrees, result));
  ASSERT_EQ(result.unreached.size(), 2) << result.report;
  EXPECT_THAT(result.unreached[0].source, HasSubstr("12345"));
  EXPECT_THAT(result.report, AllOf(HasSubstr("no input reached the branch where this is true"),
                                   HasSubstr("no input reached the body of this loop"),
                                   HasSubstr("on the branches that were reached")));
}

testing::AssertionResult isExcused(const Verification& result, const std::string& excuse) {
  if (result.outcome == Inconclusive && testing::Value(result.report, HasSubstr(excuse)) &&
      testing::Value(result.report, Not(HasSubstr("mismatch")))) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << result.report;
}

TEST(Verdicts, CallATieATie) {
  const Exported ties("(x % 2).topk(20)", {"x:int64[n,50]"});
  EXPECT_TRUE(isExcused(ties.verified(), "a tie"));
  // Indices that select other values are wrong, whatever ties there are.
  const Registration wrong =
      registerDecomposition("aten::topk",
                            "def f(x, k: int, dim: int, largest: bool, sorted: bool):\n"
                            "  values, indices = x.sort(stable=True, dim=-1, descending=True)\n"
                            "  return values[:, :k], indices[:, -k:]\n");
  EXPECT_TRUE(is(Differs, ties.verified()));
}

TEST(Verdicts, CallANearTieATie) {
  const std::string source = "(x.softmax(1).sum(1) >= 1, x * 2)";
  EXPECT_TRUE(isExcused(Exported(source, {"x:float32[64,n,8]"}).verified(), "a tie"));
  // It excuses no other output, and no threshold that rounding has no part in.
  EXPECT_TRUE(
      is(Differs, against("(x.softmax(1).sum(1) >= 1, x * 3)", source, {"x:float32[64,9]"})));
  const VerifyOptions given = {.inputs = {{at::tensor({0.1F, 0.25F})}}};
  EXPECT_TRUE(is(Differs, against("x > 0.1", "x >= 0.1", {"x:float32[2]"}, given)));
  EXPECT_TRUE(
      is(Differs, against("(x * 2 + 0.5).floor()", "(x * 2).round()", {"x:float32[2]"}, given)));
}

TEST(Verdicts, SayWhatIsOutsideThePromise) {
  const std::string outside = "outside the promise";
  EXPECT_TRUE(
      isExcused(Exported("x.topk(20, sorted=False)[0]", {"x:float32[n,50]"}).verified(), outside));
  const Registration counts = registerDecomposition(
      "aten::bucketize.Tensor",
      "def f(x, edges, out_int32: bool, right: bool):\n  return (x.unsqueeze(1) > edges).sum(1)\n");
  EXPECT_TRUE(isExcused(
      Exported("torch.bucketize(x, y)", {"x:float32[50]", "y:float32[9]"}).verified(), outside));

  const VerifyOptions withNan = {
      .inputs = {{at::tensor({1.0F, NAN, NAN, 2.0F, 3.0F, 4.0F}).view({1, 1, 6})}}};
  Exported pooling("torch.max_pool1d(x, 2)", {"x:float32[1,1,6]"});
  EXPECT_TRUE(isExcused(pooling.verified(withNan), "NaN guards"));
  pooling.options.nanGuards = true;
  EXPECT_TRUE(is(Agrees, pooling.verified(withNan)));

  const Registration firstWins =
      registerDecomposition("aten::index_copy",
                            "def f(x, dim: int, index, source):\n"
                            "  return x.scatter(0, index.flip(0), source.flip(0))\n");
  const Exported writes("x.index_copy(0, y % 2, x * 2)", {"x:float32[8]", "y:int64[8]"});
  EXPECT_TRUE(isExcused(writes.verified(), "repeated index"));
}

}  // namespace
}  // namespace jit2onnx::test
