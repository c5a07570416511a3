#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Strings kInputs = {"x:float32[n,4]", "k:int"};

std::string program(const std::string& body) {
  return "def forward(self, x, k: int):\n  y = x * 2\n  " + body;
}

TEST(Writes, ShowThroughEveryView) {
  for (const char* view :
       {"y.view(-1)", "y[0]", "y[:, 1:3]", "y[::2, -1]", "y.t()[1:]", "y.expand(3, -1, 4)[1]",
        "y.chunk(2, 1)[1]", "y.view(-1, 2, 2).permute(2, 0, 1)[1]", "torch.dropout(y, 0.5, False)",
        "y.type_as(x)", "y.detach()"}) {
    for (const int opset : {11, 18}) {
      EXPECT_TRUE(agrees(
          program(std::string("column = y[:, 1]\n  ") + view + ".add_(1)\n  return y, column"),
          kInputs, {.opset = opset}));
    }
  }
}

TEST(Writes, FollowWhetherReshapeAndContiguousCopy) {
  // Each of these is a view when n is 1, and a copy otherwise.
  for (const char* maybeView :
       {"y.t().reshape(-1)", "y.t().contiguous()", "y[:, :2].flatten()", "y[::2].contiguous()"}) {
    EXPECT_TRUE(agrees(
        program(std::string("z = ") + maybeView + "\n  z.add_(1)\n  y.mul_(3)\n  return y, z"),
        kInputs));
  }
}

TEST(Writes, CostNothingWhereNoAliasIsRead) {
  EXPECT_THAT(operators(program("return y.t().contiguous().relu_()"), kInputs),
              ElementsAre("Mul", "Transpose", "Relu"));
  EXPECT_THAT(operators(program("y[:, 1:3] += 1\n  return y"), kInputs),
              Not(Contains(HasSubstr("Scatter"))));
}

TEST(Writes, AreGuardedByTheBranchThatChoseTheAlias) {
  EXPECT_TRUE(agrees(
      program(
          "w = x + 1\n  z = y[0] if k > 0 else w[-1]\n  z.zero_()\n  y.add_(1)\n  return y, w, z"),
      kInputs));
}

TEST(Writes, ReachViewsThatLeftALoop) {
  EXPECT_TRUE(agrees(program(R"(row = y[0] * 1
  for i in range(x.size(0) - 2):
    row += 1
    row = y[i + 1]
  row.mul_(-1)
  return y, row)"),
                     kInputs));
}

TEST(Writes, ReachTensorsThatShareStorageMadeInABranch) {
  EXPECT_TRUE(agrees(
      program("z = x[0] + 1\n  if k > 0:\n    y = x * 3\n    z = y[0]\n  z.add_(1)\n  return y, z"),
      kInputs));
}

TEST(Writes, GoThroughListsAndDicts) {
  EXPECT_TRUE(agrees(program("items = [y, y + 1]\n  named = {'first': items[0]}\n  items[k % "
                             "2].add_(1)\n  named['first'][0] = 7\n  return y, items"),
                     kInputs));
}

TEST(Writes, ThatCannotBeFollowedAreRefusedAtTheirLine) {
  EXPECT_THAT(refusal(program("y.unbind(0)[0].add_(1)\n  return y"), kInputs),
              AllOf(HasSubstr("aten::add_"), HasSubstr(":3: y.unbind(0)[0].add_(1)")));
}

TEST(Writes, KeepTheTargetsDtype) {
  EXPECT_TRUE(agrees("def forward(self, x, y):\n  z = x * 1\n  z += y\n  return z",
                     {"x:float16[n]", "y:float64[n]"}));
}

TEST(OutVariants, WriteToViewsAndResizeEmptyTensors) {
  EXPECT_TRUE(agrees(program("torch.add(x[:, 0], 1, out=y[:, 2])\n  z = torch.empty(0)\n  "
                             "torch.mul(x, 3, out=z)\n  return y, z"),
                     kInputs));
}

TEST(InPlaceViews, ChangeTheTensorObject) {
  EXPECT_TRUE(agrees(program("same = y\n  flat = y.view(-1)\n  y.t_()\n  y.unsqueeze_(0)\n  "
                             "y.add_(1)\n  return same, flat"),
                     kInputs));
}

TEST(Inputs, MayBeWrittenToWithAWarning) {
  const std::string source = program("x[0] += 1\n  return x + y");
  EXPECT_TRUE(agrees(source, kInputs));
  EXPECT_THAT(warnings(source, kInputs), ElementsAre(HasSubstr("writes to its input 'x'")));
}

TEST(State, ThatALaterCallReadsIsRefusedByName) {
  EXPECT_THAT(refusal(program("self.total.add_(x[0])\n  return self.total * 1"), kInputs,
                      {.weights = {"total:float32[4]"}}),
              AllOf(HasSubstr("'total'"), HasSubstr("--state-as-inputs"), HasSubstr(":3:")));
}

TEST(State, ThatNoCallReadsIsDropped) {
  const Settings settings = {.weights = {"calls:int64[]", "scratch:float32[4]"}};
  EXPECT_TRUE(
      agrees(program("self.calls += 1\n  self.scratch.copy_(x[0])\n  return y + self.scratch"),
             kInputs, settings));
}

}  // namespace
}  // namespace jit2onnx::test
