#include <algorithm>
#include <cmath>

#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

std::vector<double> drawn(const std::string& call, int opset = 18) {
  return outputs(call, {"x:float32[n]"}, {.opset = opset, .examples = {"torch.zeros(20000)"}})[0];
}

TEST(Random, KeepsOnnxsOwnOperatorsWhereTheTargetHasThem) {
  const auto used = [](Target target) {
    return operators("torch.rand_like(x)", {"x:float32[3]"}, {.opset = 22, .target = target});
  };
  EXPECT_EQ(used(Target::Onnx), Strings{"RandomUniform"});
  EXPECT_THAT(used(Target::OnnxRuntime), testing::Contains("Dropout"));
}

class RandomAtOpset : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Random, RandomAtOpset, testing::Values(9, 22));

TEST_P(RandomAtOpset, HasPyTorchsMoments) {
  struct Case {
    const char* call;
    double mean;
    double deviation;
  };
  const std::vector<Case> cases = {
      {"torch.rand(20000)", 0.5, 0.2887},
      {"torch.rand_like(x.half())", 0.5, 0.2887},
      {"torch.randn(x.size(), dtype=x.double().dtype)", 0, 1},
      {"torch.randn_like(x) - torch.randn_like(x)", 0, 1.414},
      {"torch.randint(-2, 3, x.size())", 0, 1.414},
      {"torch.randint_like(x, 2)", 0.5, 0.5},
      {"torch.normal(x + 1, 2.0)", 1, 2},
      {"torch.normal(1.0, x + 2)", 1, 2},
      {"torch.normal(1.0, 2.0, x.size())", 1, 2},
      {"x.clone().normal_(3.0, 0.5)", 3, 0.5},
      {"x.clone().uniform_(-1.0, 3.0)", 1, 1.155},
      {"x.clone().exponential_(2.0)", 0.5, 0.5},
      {"x.clone().log_normal_(1.0, 0.5).log()", 1, 0.5},
      {"x.clone().geometric_(0.5)", 2, 1.414},
      {"x.clone().cauchy_(1.0, 2.0) < 3", 0.75, 0.433},
      {"x.clone().random_(1, 3)", 1.5, 0.5},
      {"torch.bernoulli(x + 0.2)", 0.2, 0.4},
      {"x.clone().bernoulli_(0.8)", 0.8, 0.4},
      {"torch.multinomial(torch.tensor([1.0, 0.0, 4.0]), 20000, True)", 1.6, 0.8},
      {"torch.multinomial(x[:, None] + torch.tensor([1.0, 0.0, 4.0]), 2)[:, 0]", 1.6, 0.8},
      {"torch.dropout(x + 1, 0.2, True)", 1, 0.5},
      {"torch.native_dropout(x + 1, 0.2, True)[0]", 1, 0.5},
      {"torch.feature_dropout((x + 1).view(1, -1, 1), 0.2, True)", 1, 0.5},
      {"torch.alpha_dropout(torch.randn_like(x), 0.3, True)", 0, 1},
  };
  for (const auto& [call, mean, deviation] : cases) {
    const std::vector<double> values = drawn(call, GetParam());
    ASSERT_EQ(values.size(), 20000) << call;
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
      sum += value;
      squares += (value - mean) * (value - mean);
    }
    // At least seven standard errors.
    EXPECT_NEAR(sum / 20000, mean, 0.08 * deviation) << call;
    EXPECT_NEAR(std::sqrt(squares / 20000), deviation, 0.08 * deviation) << call;
  }
}

TEST(Random, HasPyTorchsShapesAndDtypes) {
  expectAllAgree(
      {"torch.rand([]) * 0", "torch.rand_like(x.half()).floor()",
       "torch.randn_like(x.double()) * 0", "torch.randint(3, 4, x.size())",
       "torch.normal(x, torch.zeros(2, 1, 1))", "torch.bernoulli((x > 0).double())",
       "torch.multinomial(x.abs(), 2) * 0", "torch.multinomial(x.abs(), 5, True) * 0",
       "torch.multinomial(x.abs().sum(0) + 1, 4, True) * 0", "torch.dropout(x, 1.0, True)"},
      {"x:float32[n,3]"}, {9, 18, 22});
  expectAllAgree({"torch.randperm(x.size(0)) * 0"}, {"x:float32[n]"}, {10, 18});
}

TEST(Random, APermutationHoldsEachNumberOnce) {
  std::vector<double> values = drawn("torch.randperm(x.size(0))");
  EXPECT_FALSE(std::ranges::is_sorted(values));
  std::ranges::sort(values);
  EXPECT_EQ(values, drawn("torch.arange(x.size(0))"));
}

}  // namespace
}  // namespace jit2onnx::test
