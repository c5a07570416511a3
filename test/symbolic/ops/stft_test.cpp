#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Stft, MatchesPyTorchThereAndBack) {
  for (const std::string result : {"torch.view_as_real(z)", "torch.istft(z, 8, 3, 6, window)",
                                   "torch.istft(z[0], 8, 3, 6, window, True, True, None, 15)",
                                   "torch.istft(z, 8, 2, None, None, False, False, None, 50)"}) {
    for (const int opset : {11, 18}) {
      EXPECT_TRUE(
          agrees("def forward(self, x):\n  window = self.w.abs() + 1\n"
                 "  z = torch.stft(x, 8, 3, 6, window, False, None, True)\n  return " +
                     result,
                 {"x:float32[batch,n]"},
                 {.opset = opset,
                  .weights = {"w:float32[6]"},
                  .examples = {"torch.randn(2, 20)", "torch.randn(1, 31)"}}));
    }
  }
}

TEST(Stft, CentresItsFrames) {
  for (const std::string mode : {"reflect", "constant", "replicate", "circular"}) {
    EXPECT_TRUE(agrees("torch.stft(x, 6, 2, None, None, True, '" + mode + "', True, False, False)",
                       {"x:float32[n,15]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
