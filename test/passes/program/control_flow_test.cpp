#include "symbolic/support/refusal.h"
#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

const Strings kMatrix = {"x:float32[n,4]"};
const Strings kMatrixAndCount = {"x:float32[n,4]", "k:int"};

TEST(Branches, OnKnownValuesVanish) {
  const auto* source = R"(
def forward(self, x):
  if x.dim() == 2 and x.size(1) == 4 and x.size(0) >= 0 and x.is_floating_point():
    return x.relu()
  return torch.poisson(x))";
  EXPECT_EQ(operators(source, kMatrix), Strings{"Relu"});
}

TEST(Branches, OnDataBecomeIf) {
  const auto* source = R"(
def forward(self, x):
  if bool(x.sum() > 0):
    return x[1:] * 2, 1
  elif x.size(0) > 3:
    return x + 1, 2
  return x.t(), 3)";
  EXPECT_THAT(operators(source, kMatrix), Contains("If"));
  for (const int opset : {11, 18}) EXPECT_TRUE(agrees(source, kMatrix, {.opset = opset}));
  EXPECT_THAT(refusal(source, kMatrix, {.opset = 10}), HasSubstr("converts this model is 11"));
  EXPECT_TRUE(agrees("x * 2 if k > 0 else x", kMatrixAndCount, {.opset = 9}));
}

TEST(Branches, MayGiveDifferentRanks) {
  EXPECT_TRUE(agrees("((x[0] if k > 0 else x) * 2).reshape(-1)", kMatrixAndCount));
}

TEST(Branches, ThatGiveDifferentDtypesAreRefused) {
  EXPECT_THAT(refusal("x if k > 0 else x > 0", kMatrixAndCount),
              HasSubstr("convert both to one dtype"));
}

TEST(Branches, NestAsDeepAsOnnxReadersGo) {
  const auto chain = [](int depth) {
    std::string source = "def forward(self, x, k: int):\n";
    for (int i = 0; i < depth; ++i)
      source += message("  if k == ", i, ":\n    return x + ", i, "\n");
    return source + "  return -x";
  };
  EXPECT_TRUE(agrees(chain(6), kMatrixAndCount));
  EXPECT_THAT(operators(chain(30), kMatrixAndCount), Contains("If"));
  EXPECT_THAT(refusal(chain(31), kMatrixAndCount), HasSubstr("nested more than 30 deep"));
}

TEST(Assertions, DisappearWithTheirMessages) {
  const auto* source = R"(
def forward(self, x):
  assert x.size(0) > 0, "bad size {} of {}".format(x.size(0), x.shape)
  if bool(torch.poisson(x).sum() < 0):
    assert False, "negative: " + str(x)
  print("got", torch.poisson(x), "rows: {}".format(x.size(0)))
  return x.relu())";
  EXPECT_EQ(operators(source, kMatrix), Strings{"Relu"});
}

TEST(Assertions, ThatAlwaysFailAreReported) {
  EXPECT_THAT(
      refusal("def forward(self, x):\n  assert x.dim() == 3, 'needs 3 axes'\n  return x", kMatrix),
      HasSubstr("needs 3 axes"));
}

TEST(Loops, OfKnownLengthAreUnrolledUpToALimit) {
  const auto source = [](const std::string& trips) {
    return "def forward(self, x):\n  for i in range(" + trips +
           "):\n    x = x.sin() + i\n  return x";
  };
  EXPECT_THAT(operators(source("5"), kMatrix), Not(Contains("Loop")));
  EXPECT_EQ(operators(source("1000000000"), kMatrix), Strings{"Loop"});
  EXPECT_TRUE(agrees(source("5"), kMatrix));
}

TEST(Loops, CarryShapesThatChangeAndMayNotRun) {
  const auto* source = R"(
def forward(self, x, k: int):
  y = x
  total = 0.0
  for i in range(k):
    y = torch.cat([y, x * i], 0)
    total += y.size(0) / 2
  return y, total, y.size(0))";
  for (const int opset : {11, 18})
    EXPECT_TRUE(agrees(source, kMatrixAndCount, {.opset = opset, .empty = true}));
}

TEST(Loops, MayGrowAnEmptyTensorOfAnotherRank) {
  const auto* source = R"(
def forward(self, x, k: int):
  rows = torch.empty(0)
  for i in range(k):
    rows = torch.cat([rows, x * i])
  return rows.reshape(-1), rows.sum(-1).reshape(-1))";
  EXPECT_TRUE(agrees(source, kMatrixAndCount));
}

TEST(Ranks, ThatDependOnTheInputAreLoweredCaseByCase) {
  for (const char* expression :
       {"x.squeeze(0).relu().mean(-1).reshape(-1)", "x.squeeze().transpose(0, -1).flatten()",
        "x.squeeze(0).amax([1])", "(x * 2).squeeze(0).cumsum_(0).flatten()"}) {
    EXPECT_TRUE(agrees(expression, kMatrix));
  }
}

TEST(Loops, BreakContinueAndReturnEarly) {
  const auto* source = R"(
def forward(self, x, k: int):
  steps = 0
  while steps < 6:
    steps += 1
    if steps % 2 == k:
      continue
    for j in range(x.size(0)):
      if bool(x[j].sum() > 2):
        return x[j], steps
      if j > steps:
        break
      x = x + 0.25
  return x[0], -1)";
  EXPECT_TRUE(agrees(source, kMatrixAndCount));
}

TEST(Loops, StepBackwards) {
  const auto* source = R"(
def forward(self, x):
  y = x[0] * 0
  for i in range(x.size(0) - 1, -1, -2):
    y = y * 2 + x[i]
  for row in x:
    y = y - row
  return y)";
  EXPECT_TRUE(agrees(source, kMatrix));
}

TEST(Numbers, FollowPython) {
  const Settings pairs = {
      .examples = {"7, 2", "-7, 2", "7, -2", "-7, -2", "0, 3", "6, 3", "9007199254740993, 2"}};
  for (const char* expression :
       {"a // b", "a % b", "a / b", "divmod(a, b)", "abs(a) - min(a, b) * max(a, b)",
        "(a * 2 + 1) // 2", "a < b or a == -b", "a // 3 // -2", "1 % b", "a * (1 // b)", "a >> 1",
        "a & b", "float(a) // 1.5", "float(a) % -1.5", "int(a / 4)", "round(a / 2)", "2 ** b",
        "bool(a) and not bool(b - 2)"}) {
    EXPECT_TRUE(agrees(expression, {"a:int", "b:int"}, pairs));
  }
}

TEST(Sizes, AreReadOnceAndFolded) {
  EXPECT_THAT(operators("x.view(x.size(0), x.size(1) // 2, 2)", kMatrix),
              testing::ElementsAre("Reshape"));
  EXPECT_THAT(operators("x.size(0) + 1, x.relu().size(0) * 2, (x + 1).numel()", kMatrix),
              Contains("Shape").Times(1));
}

}  // namespace
}  // namespace jit2onnx::test
