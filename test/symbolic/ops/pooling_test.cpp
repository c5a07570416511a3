#include "test/support/pointwise.h"

namespace jit2onnx::test {
namespace {

TEST(Pooling, MatchesPyTorchAtAnySize) {
  for (const char* call : {
           "torch.max_pool2d(x, [3, 2], [2, 3], [1, 1], [1, 1], True)",
           "torch.max_pool2d(x, [2, 2], [3, 1], [0, 1], [2, 3], True)",
           "torch.max_pool2d(x, [2, 2], [1, 1], [0, 0], [2, 1])",
           "torch.max_pool2d(x, x.shape[2:])",
           "torch.max_pool1d_with_indices(x[0], [2], [2], [1], [1], True)",
           "torch.max_pool2d_with_indices(x.floor(), [3, 2], [2, 1], [1, 0])",
           "torch.max_pool3d_with_indices(x, [2, 3, 2], [1, 2, 2], [0, 1, 1], [1, 2, 1], True)",
           "torch.avg_pool2d(x, [4, 2], [3, 2], [1, 1], True, True)",
           "torch.avg_pool2d(x, [4, 2], [3, 2], [1, 1], True, False)",
           "torch.avg_pool2d(x, [3, 2], [2, 3], [0, 0], True, True)",
           "torch.avg_pool2d(x, [3, 2], [], [1, 0], True, False, 5)",
           "torch.avg_pool2d(x, x.shape[2:])",
           "torch.avg_pool2d(x, [x.size(2), 1], [1, 1])",
           "torch.adaptive_avg_pool2d(x, [3, 2])",
           "torch.fractional_max_pool2d(x, [2, 3], [3, 2], x[:, :, 0, :2].sigmoid())",
           "torch.fractional_max_pool3d(x[None], [1, 2, 3], [1, 3, 2], x[None, :, 0, 0, "
           ":3].sigmoid())",
           "torch.adaptive_avg_pool3d(x, [1, x.size(3), 4])",
           "torch.adaptive_max_pool2d(x.floor(), [4, 3])",
           "torch.adaptive_max_pool2d(x, [1, 1])",
       }) {
    EXPECT_TRUE(agrees(call, {"x:float32[n,2,h,w]"}, {.empty = true}));
    EXPECT_TRUE(agrees(call, {"x:float64[n,2,h,w]"}, {.opset = 9}));
    EXPECT_TRUE(agrees(call, {"x:float32[1,2,8,9]"}, {.opset = 22}));
  }
}

TEST(Pooling, AveragesWholePlanes) {
  for (const char* input : {"x:float32[n,2,h,w]", "x:float64[n,2,h,w]", "x:float32[2,0,3]",
                            "x:float32[h,w]", "x:float32[2,n,3,h,w]"}) {
    EXPECT_TRUE(agrees("torch.adaptive_avg_pool2d(x, [1, 1])", {input}));
  }
}

TEST(Pooling, IntegersKeepTheirLowestValueAndTruncate) {
  EXPECT_TRUE(
      agrees("torch.max_pool2d_with_indices(x // 5, [2, 2], [1, 1], [1, 1])", {"x:uint8[2,h,w]"}));
  EXPECT_TRUE(agrees("torch.avg_pool2d(x, [2, 2], [1, 1], [1, 1])", {"x:int64[2,h,w]"}));
}

TEST(Pooling, ZerosPaddedBeforehandCount) {
  for (const char* call :
       {"torch.max_pool2d(torch.constant_pad_nd(x, [1, 1, 0, 1]), [2, 2])",
        "torch.avg_pool2d(torch.constant_pad_nd(x, [3, 1]), [2, 2], [], [1, 1], False, False)"}) {
    EXPECT_TRUE(agrees(call, {"x:float32[n,2,5,5]"}));
  }
}

TEST(Pooling, GuardsPassNaNAndMinusInfinity) {
  const Settings settings = {
      .examples =
          {"torch.tensor([[[[1.0, float('nan'), -float('inf'), -float('inf'), 2.0, 3.0]]]])"},
      .nanGuards = true};
  for (const char* call :
       {"torch.max_pool2d(x, [1, 2])", "torch.max_pool2d_with_indices(x, [1, 2])",
        "torch.adaptive_max_pool2d(x, [1, 1])"}) {
    EXPECT_TRUE(agrees(call, {"x:float32[1,1,1,6]"}, settings));
  }
}

TEST(Pooling, UnpoolingRestoresThePositions) {
  EXPECT_TRUE(agrees(R"(def forward(self, x):
    peaks, places = torch.max_pool2d_with_indices(x, [2, 2])
    return torch.max_unpool2d(peaks, places, x.shape[2:]))",
                     {"x:float32[n,2,h,w]"}, {.empty = true}));
}

TEST(Pooling, CommonCasesAreOneNode) {
  const Settings portable = {.target = Target::Onnx};  // It needs no care for minus infinity.
  const Strings inputs = {"x:float32[n,2,h,w]"};
  EXPECT_EQ(
      operators("torch.max_pool2d(x, [3, 3], [2, 2], [1, 1], [1, 1], True)", inputs, portable),
      Strings{"MaxPool"});
  EXPECT_EQ(operators("torch.avg_pool2d(x, [2, 2], [], [0, 0], True)", inputs),
            Strings{"AveragePool"});
  EXPECT_EQ(operators("torch.adaptive_avg_pool2d(x, [1, 1])", inputs),
            Strings{"GlobalAveragePool"});
  EXPECT_EQ(operators("torch.adaptive_max_pool2d(x, [2, 2])[0]", {"x:float32[n,2,4,6]"}, portable),
            Strings{"MaxPool"});
}

TEST(Pooling, MinusInfinityStaysApartFromTheLowestNumber) {
  for (const auto& [dtype, lowest] : {std::pair<std::string, std::string>{"float16", "-65504.0"},
                                      {"float32", "-3.4028234663852886e38"},
                                      {"float64", "-1.7976931348623157e308"}}) {
    const std::string values =
        "[float('-inf'), float('-inf'), float('-inf'), " + lowest + ", 1.0, 2.0]";
    for (const char* call : {"torch.max_pool1d(x.view(1, 1, -1), [2])",
                             "torch.max_pool1d_with_indices(x.view(1, 1, -1), [2])[0]",
                             "torch.adaptive_max_pool1d(x.view(1, -1, 2), [1])[0]"}) {
      EXPECT_TRUE(agreesOn(call, values, dtype));
    }
  }
}

TEST(Pooling, AnActivationRulesOutMinusInfinity) {
  for (const std::string input :
       {"x.relu()", "torch.relu6(x)", "torch.cat([x.tanh(), x.relu()])"}) {
    EXPECT_THAT(operators("torch.max_pool2d(torch.max_pool2d(" + input + ", [2]), [2])",
                          {"x:float32[n,2,8,8]"}),
                testing::Not(testing::Contains("Mul")));
  }
  EXPECT_EQ(operators("torch.max_pool2d(torch.silu(x), [2])", {"x:float32[n,2,8,8]"}),
            (Strings{"Sigmoid", "Mul", "MaxPool"}));
  EXPECT_EQ(operators("torch.max_pool2d(x, [2]).relu()", {"x:float32[n,2,8,8]"}),
            (Strings{"MaxPool", "Relu"}));
}

}  // namespace
}  // namespace jit2onnx::test
