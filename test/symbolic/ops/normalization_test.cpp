#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Normalization, MatchesPyTorch) {
  for (const char* call : {
           "torch.batch_norm(x, self.w, self.b, self.b, self.w.abs(), False, 0.1, 1e-3, False)",
           "torch.batch_norm(x, None, self.b, None, None, True, 0.1, 1e-3, False)",
           "torch.native_batch_norm(x, self.w, None, None, None, True, 0.1, 1e-3)",
           "torch.instance_norm(x, self.w, None, None, None, True, 0.1, 1e-3, False)",
           "torch.instance_norm(x, None, None, self.b, self.w.abs(), False, 0.1, 1e-3, False)",
           "torch.group_norm(x, 2, self.w, self.b)",
           "torch.native_group_norm(x, self.w, self.b, x.size(0), 4, x.size(2), 2, 1e-3)",
           "torch.layer_norm(x.transpose(1, 2), [4], self.w, self.b)",
           "torch.native_layer_norm(x, x.shape[1:], None, None, 1e-3)",
           "torch.rms_norm(x.transpose(1, 2) * 1e-3, [4], self.w)",
           "torch.rms_norm(x, x.shape[1:], None, 0.1)",
       }) {
    for (const auto& [dtype, opset] : {std::pair<std::string, int>{"float32", 9},
                                       {"float32", 23},
                                       {"float64", 18},
                                       {"float16", 18}}) {
      EXPECT_TRUE(agrees(call, {"x:" + dtype + "[n,4,m]"},
                         {.opset = opset,
                          .weights = {"w:" + dtype + "[4]", "b:" + dtype + "[4]"},
                          .empty = true}));
    }
  }
}

TEST(Normalization, KeepsItsEpsilonThroughRuntimeFusion) {
  for (const std::string dtype : {"float16", "float32", "float64"}) {
    for (const char* call :
         {"torch.layer_norm(x, [2, 4], self.w, self.w, 0.5)",
          "torch.rms_norm(x, [2, 4], self.w, 0.5)",
          "torch.layer_norm(x, [4], self.w[0], self.w[1], abs(e))",
          "torch.rms_norm(x, [4], self.w[0], abs(e))", "torch.rms_norm(x, [4], self.w[0], 0.5)",
          "torch.layer_norm(x, [4], self.w[0], self.w[1], 0.5)"}) {
      EXPECT_TRUE(agrees(call, {"x:" + dtype + "[n,2,4]", "e:float"},
                         {.opset = 14, .weights = {"w:" + dtype + "[2,4]"}}));
    }
  }
}

TEST(Normalization, UpdatesRunningStatistics) {
  for (const std::string name : {"batch_norm", "instance_norm"}) {
    EXPECT_TRUE(
        agrees("def forward(self, x):\n  m, v = torch.zeros(4), torch.ones(4)\n  return torch." +
                   name + "(x, None, None, m, v, True, 0.3, 1e-3, False), m, v",
               {"x:float32[n,4,3]"}));
  }
}

TEST(Normalization, UsesNativeNodes) {
  const Settings settings = {.opset = 23, .weights = {"w:float32[4]"}};
  const Strings inputs = {"x:float32[n,4,4]"};
  EXPECT_EQ(operators("torch.rms_norm(x, [4], self.w)", inputs, settings),
            Strings{"RMSNormalization"});
  EXPECT_EQ(operators("torch.layer_norm(x, [4])", inputs, settings), Strings{"LayerNormalization"});
  EXPECT_THAT(operators("torch.group_norm(x, 2)", inputs, settings),
              testing::Contains("InstanceNormalization"));
}

}  // namespace
}  // namespace jit2onnx::test
