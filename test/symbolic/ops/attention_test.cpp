#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

const std::string kAttend = "torch.scaled_dot_product_attention";

TEST(Attention, MatchesPyTorchWithEveryMask) {
  for (const char* arguments : {
           "(q, k, k)",
           "(q, k, k[..., :3], None, 0.0, True, scale=0.3)",
           "(q, k, k, m > 0.5)",
           "(q, k, k, m.relu().log())",
           "(q, k, k, m[:1] > 0)",
           "(q, k, k, m[:, :1].expand(q.size(0), 1, -1, -1))",
           "(q, k[:, :2], k[:, 2:], m > 0, enable_gqa=True)",
           "(q, k[:, :2], k[:, 2:], None, 0.0, True, enable_gqa=True)",
           "(q[:, 0], k[:1, 0], k[:1, 1])",
       }) {
    for (const int opset : {9, 18, 23}) {
      EXPECT_TRUE(agrees(kAttend + arguments,
                         {"q:float32[n,4,l,8]", "k:float32[n,4,s,8]", "m:float32[l,s]"},
                         {.opset = opset, .empty = opset < 23}));
    }
  }
}

TEST(Attention, TakesEveryFloatingType) {
  for (const std::string dtype : {"float16", "float64"}) {
    for (const int opset : {14, 23}) {
      EXPECT_TRUE(agrees(kAttend + "(q, q, q, m)", {"q:" + dtype + "[n,2,l,4]", "m:bool[l,l]"},
                         {.opset = opset}));
    }
  }
}

TEST(Attention, IsOneNodeWhereTheOpsetHasIt) {
  EXPECT_EQ(
      operators(kAttend + "(q, q, q, None, 0.0, True)", {"q:float32[n,4,l,8]"}, {.opset = 23}),
      Strings{"Attention"});
}

TEST(Attention, DropoutKeepsTheMean) {
  const auto result =
      outputs(kAttend + "(q * 0, q, q * 0 + 1, None, 0.5)", {"q:float32[1,1,200,1]"});
  double total = 0;
  for (const double value : result[0]) total += value;
  EXPECT_NEAR(total / 200, 1, 0.05);
  EXPECT_NE(std::ranges::min(result[0]), std::ranges::max(result[0]));
}

TEST(Attention, FusedLayersReadEveryMaskType) {
  const Settings settings = {
      .weights = {"qkv:float32[12,4]", "b3:float32[12]", "w:float32[4,4]", "b:float32[4]"}};
  const Strings inputs = {"x:float32[n,l,4]", "m:float32[n,2,l,l]"};
  for (const auto& [mask, type] : {std::pair<std::string, std::string>{"None", "None"},
                                   {"m[0, 0] > 0.5", "0"},
                                   {"m[:, 0, 0] > 0.5", "1"},
                                   {"m > 0.5", "2"},
                                   {"-m.relu()", "2"}}) {
    EXPECT_TRUE(
        agrees("torch._native_multi_head_attention(x, x * 2, x + 1, 4, 2, self.qkv, self.b3, "
               "self.w, self.b, " +
                   mask + ", True, False, " + type + ")",
               inputs, settings));
    EXPECT_TRUE(
        agrees("torch._transformer_encoder_layer_fwd(x, 4, 2, self.qkv, self.b3, self.w, self.b, "
               "True, False, 1e-5, "
               "self.b, self.b, self.b, self.b, self.w, self.b, self.w, self.b, " +
                   mask + ", " + type + ")",
               inputs, settings));
  }
}

}  // namespace
}  // namespace jit2onnx::test
