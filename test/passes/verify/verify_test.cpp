#include "jit2onnx/verify.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>

#include "jit2onnx/symbolic.h"
#include "test/passes/verify/exported.h"
#include "test/support/ort_entries.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;
using enum Verification::Outcome;

Registration wrongTanh() {
  return registerSymbolic("aten::tanh",
                          [](Call& call) { return op("Sin", {call.tensor("self")}); });
}

TEST(Verify, DeclaresTheRuntimeAsItsHeaderDoes) {
  for (const OrtDeclaration& declaration : ortDeclarations()) {
    EXPECT_EQ(declaration.ours, declaration.theirs) << declaration.name;
    EXPECT_TRUE(declaration.sameSignature) << declaration.name;
  }
}

TEST(Verify, TriesSeveralSizesOfEachAxisAndGivesEachOutputsError) {
  const Verification result =
      Exported("((x @ y).softmax(1), x.size(0))", {"x:float32[n,k]", "y:float32[k,2]"}).verified();
  ASSERT_TRUE(is(Agrees, result));
  EXPECT_THAT(result.report, AllOf(HasSubstr("n at 1, 3, 4, 6"), HasSubstr("k at 1, 5, 6, 10"),
                                   HasSubstr("output.1: largest error 0\n")));
  ASSERT_EQ(result.outputs.size(), 2);
  EXPECT_EQ(result.outputs[0].name, "output.0");
  EXPECT_LT(result.outputs[0].largestError.value(), 1e-5);
}

TEST(Verify, KeepsAnAxisThatIsASumAtTheSumOfItsTerms) {
  const Verification result = Exported("torch.cat([x, y, x[:1]]) * z",
                                       {"x:float32[p]", "y:float32[s]", "z:float32[p + s + 1]"})
                                  .verified();
  ASSERT_TRUE(is(Agrees, result));
  EXPECT_THAT(result.report,
              AllOf(HasSubstr("p at 1, 3, 4, 6\n  s at 1, 5, 6, 10"),
                    HasSubstr("p + s + 1 at 5, 7, 9, 10, 12, 14"), Not(HasSubstr("skipped"))));
}

TEST(Verify, TakesContainersNumbersAndFixedArguments) {
  constexpr auto kSource = R"(
def forward(self, pair: Tuple[Tensor, List[Tensor]], named: Dict[str, Tensor], k: int, t: float,
            mode: str, on: bool, absent: Optional[Tensor] = None):
  y = pair[0] - pair[1][0] * 2 + pair[1][1] * 3 + named["b"] / t
  maybe: Optional[Tensor] = None
  if on and mode == "fast" and absent is None:
    maybe = y * k
  return {"y": y}, maybe, y.unbind(0), y.size(0) * 0.5)";
  const Exported model(kSource, {"named.b:float32[n]", "pair.1.1:float32[n]", "pair.1.0:float32[n]",
                                 "pair.0:float32[n]", "k:int", "t:int", "mode=fast", "on:bool"});
  const Verification result = model.verified();
  ASSERT_TRUE(is(Agrees, result));
  ASSERT_EQ(result.outputs.size(), 4);
  for (const auto& output : result.outputs) EXPECT_TRUE(output.largestError) << output.name;
}

TEST(Verify, FindsValuesAndSizesThatTheModelAccepts) {
  // Only one of the inputs needs small values, and the other still gets large ones.
  constexpr auto kSource = R"(
def forward(self, ids, kinds):
  y = torch.embedding(self.words, ids) + torch.embedding(self.kinds, kinds)
  return y, (ids * (ids > 7)).float().tanh())";
  const Exported ids(kSource, {"ids:int64[b,t]", "kinds:int64[b,t]"},
                     {"words:float32[100,4]", "kinds:float32[2,4]"});
  EXPECT_TRUE(is(Agrees, ids.verified()));
  EXPECT_TRUE(is(Agrees, Exported("x.log().relu()", {"x:float32[n,8]"}).verified()));
  EXPECT_TRUE(is(Agrees, Exported("torch.max_pool2d(x, 20)", {"x:float32[b,1,h,w]"}).verified()));
  EXPECT_THAT(Exported("x * 2", {"x:float32[1,1,h,2]"}).verified().report,
              HasSubstr("h at 1, 3, 4, 6, 64\n"));
  EXPECT_THAT(Exported("x + y", {"x:float32[n]", "y:float32[m]"}).verified().report,
              HasSubstr("m at 1, 4, 5, 8"));
  const Registration wrong = wrongTanh();
  EXPECT_TRUE(is(Differs, ids.verified()));
}

TEST(Verify, SaysWhichSizesPyTorchRejects) {
  const Verification result = Exported("x.view(-1, 2)", {"x:float32[n]"}).verified();
  EXPECT_TRUE(is(Agrees, result));
  EXPECT_THAT(result.report, HasSubstr("skipped n=5, n=1, where PyTorch raises: shape '[-1, 2]'"));
}

TEST(Verify, NeverSucceedsWithNothingCompared) {
  for (const auto& [source, why] :
       std::map<std::string, std::string>{{"x.view(1009)", "raises on every generated input"},
                                          {"x + torch.rand_like(x)", "random"},
                                          {"x[x > 100]", "empty or NaN"},
                                          {"(-x.abs() - 1).sqrt()", "empty or NaN"}}) {
    const Verification result = Exported(source, {"x:float32[n]"}).verified();
    EXPECT_TRUE(is(Inconclusive, result));
    EXPECT_THAT(result.report, HasSubstr(why));
  }
}

TEST(Verify, ComparesOnlyTheShapesOfRandomOutputs) {
  const Verification result =
      Exported("(x + torch.randn_like(x), x * torch.rand_like(x).size(0))", {"x:float32[n]"})
          .verified();
  ASSERT_TRUE(is(Agrees, result));
  EXPECT_FALSE(result.outputs[0].largestError);
  EXPECT_TRUE(result.outputs[1].largestError);
}

TEST(Verify, WantsNanInTheSamePlaces) {
  const VerifyOptions withNan = {.inputs = {{at::tensor({1.0F, NAN, -INFINITY})}}};
  const Exported model("x.tanh()", {"x:float32[3]"});
  EXPECT_TRUE(is(Agrees, model.verified(withNan)));
  const Registration wrong = registerDecomposition(
      "aten::tanh", "def f(x):\n  return (x * 2).sigmoid().nan_to_num(0.0) * 2 - 1\n");
  EXPECT_TRUE(is(Agrees, model.verified()));
  EXPECT_EQ(model.verified(withNan).outputs[0].largestError, INFINITY);
}

TEST(Verify, SetsTheToleranceByPrecision) {
  const Registration slightlyWrong =
      registerDecomposition("aten::tanh", "def f(x):\n  return (x * 2).sigmoid() * 2 - 0.999\n");
  const Exported single("x.tanh()", {"x:float32[n,50]"});
  EXPECT_TRUE(is(Differs, single.verified()));
  EXPECT_TRUE(is(Agrees, single.verified({.atol = 0.01})));
  EXPECT_TRUE(is(Agrees, Exported("x.tanh().float()", {"x:float16[n,50]"}).verified()));
  EXPECT_TRUE(is(Agrees, Exported("x.float().tanh().to(15)", {"x:bfloat16[n,50]"}).verified()));
  // A mask's large values do not widen it for the others.
  EXPECT_TRUE(
      is(Differs,
         Exported("x.tanh().masked_fill(x.abs() > 0.2, -1e9)", {"x:float32[n,50]"}).verified()));
  EXPECT_THROW((void)single.verified({.rtol = -1}), UsageError);
}

TEST(Verify, NamesTheFirstNodeThatDiverges) {
  constexpr auto kSource = R"(
def forward(self, x):
  y = x.exp()
  y.mul_(2)
  for i in range(x.size(0)):
    if i == 1:
      y = y.tanh()
    y = y + 1
  return x * 2, y.cos())";
  const Registration wrong = wrongTanh();
  const Verification result = Exported(kSource, {"x:float32[n,2]"}).verified();
  ASSERT_TRUE(is(Differs, result));
  EXPECT_TRUE(result.outputs[0].agrees);
  EXPECT_FALSE(result.outputs[1].agrees);
  ASSERT_TRUE(result.culprit) << result.report;
  EXPECT_EQ(result.culprit->op, "aten::tanh");
  EXPECT_THAT(result.culprit->source, HasSubstr(":7: y = y.tanh()"));
}

TEST(Verify, NamesANodeThatIsWrongInShapeOrFailsAtRunTime) {
  const Exported model("(x + 1).tanh() * 2", {"x:float32[n]"});
  for (const char* body : {"x[:3]", "x.view(3)", "x.double()"}) {
    const Registration wrong = registerDecomposition(
        "aten::tanh", message("def f(y):\n  x = (y * 2).sigmoid() * 2 - 1\n  return ", body, "\n"));
    const Verification result = model.verified();
    ASSERT_TRUE(is(Differs, result));
    EXPECT_EQ(result.culprit.value_or(Problem()).op, "aten::tanh") << result.report;
  }
}

TEST(Verify, SaysWhenTheFileIsOfOtherWeights) {
  Exported model("x @ self.w", {"x:float32[n,2]"}, {"w:float32[2,3]"});
  ASSERT_TRUE(is(Agrees, model.verified()));
  model.module.setattr("w", at::ones({2, 3}));
  const Verification result = verify(model.module, model.file.name, model.options);
  EXPECT_TRUE(is(Differs, result));
  EXPECT_THAT(result.report, HasSubstr("other weights"));
}

TEST(Verify, FollowsStateAndLeavesTheModuleAndInputsAlone) {
  constexpr auto kSource = R"(
def forward(self, x):
  y = self.total + x.mul_(2)
  self.total.add_(x.tanh())
  return y)";
  Exported model(kSource, {"x:float32[3]"}, {"total:float32[3]"});
  model.options.stateAsInputs = true;
  const at::Tensor before = model.module.attr("total").toTensor().clone();
  const at::Tensor x = at::ones({3});
  EXPECT_TRUE(is(Agrees, model.verified({.inputs = {{x}}})));
  EXPECT_TRUE(model.module.attr("total").toTensor().equal(before));
  EXPECT_TRUE(x.equal(at::ones({3})));

  const Registration wrong = wrongTanh();
  const Verification result = model.verified();
  EXPECT_THAT(result.report, HasSubstr("in 'total.next'"));
  EXPECT_EQ(result.culprit.value_or(Problem()).op, "aten::tanh");
}

TEST(Verify, TakesWeightsInEveryForm) {
  for (const Weights weights : {Weights::Unfolded, Weights::Overridable, Weights::Inputs}) {
    Exported model("x @ self.w.t()", {"x:float32[n,2]"}, {"w:float32[3,2]"});
    model.options.weights = weights;
    EXPECT_TRUE(is(Agrees, model.verified()));
  }
}

TEST(Verify, ChecksGivenInputsAndAddsSizesOnlyWhereTheyHaveOne) {
  const Exported model("x.tanh()", {"x:float32[n,m]"});
  const Verification result =
      model.verified({.inputs = {{at::ones({7, 2})}, {at::ones({9, 2}, at::kDouble)}}});
  EXPECT_THAT(result.report, AllOf(HasSubstr("n at 7, 9\n"), HasSubstr("m at 1, 2, 3, 4\n")));
  EXPECT_THAT([&] { (void)model.verified({.inputs = {{at::ones({7})}}}); },
              ThrowsMessage<UsageError>(HasSubstr("'x:float32[n,m]': it is float32[7]")));
  const Verification rejected =
      Exported("x.view(-1, 2)", {"x:float32[n]"}).verified({.inputs = {{at::ones({3})}}});
  EXPECT_TRUE(is(Inconclusive, rejected));
  EXPECT_THAT(rejected.report, AllOf(HasSubstr("call 1"), Not(HasSubstr("tracing"))));
}

TEST(Verify, ComparesWithTheOriginalOfATrace) {
  VerifyOptions options = {.example = {at::ones({3})}};
  options.original = [](const std::vector<at::Tensor>& x) {
    return std::vector{x[0].div(x[0].size(0))};
  };
  const Verification result = Exported("x / 3", {"x:float32[n]"}).verified(options);
  EXPECT_TRUE(is(BakedIn, result));
  EXPECT_THAT(result.report, HasSubstr("tracing baked in the size n=3"));
}

TEST(Verify, CannotJudgeNodesOfACustomDomain) {
  const Registration custom = registerSymbolic("aten::tanh", [](Call& call) {
    const Tensor x = call.tensor("self");
    return customOp("mine", "Squash", {x}, {}, {x.type()})[0];
  });
  const Verification result = Exported("x.tanh()", {"x:float32[n]"}).verified();
  EXPECT_TRUE(is(Inconclusive, result));
  EXPECT_THAT(result.report, HasSubstr("custom domain (mine::Squash)"));
}

TEST(Verify, SaysWhatCannotBeOpened) {
  Exported model("x + 1", {"x:float32[n]"});
  EXPECT_THAT([&] { (void)verify(model.module, model.file.name, model.options); },
              ThrowsMessage<FileError>(HasSubstr("not an ONNX model")));
  EXPECT_THAT([&] { (void)model.verified({.runtime = model.file.name + ".so"}); },
              ThrowsMessage<FileError>(HasSubstr("set JIT2ONNX_ONNXRUNTIME")));
  model.options.inputs = {"renamed:float32[n]"};
  EXPECT_THAT([&] { (void)verify(model.module, model.file.name, model.options); },
              ThrowsMessage<UsageError>(HasSubstr("no input 'renamed'")));
}

}  // namespace
}  // namespace jit2onnx::test
