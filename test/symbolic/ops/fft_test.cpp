#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Fft, MatchesPyTorchByOperatorAndByMatrix) {
  for (const char* call :
       {"torch.view_as_real(torch.fft_fft(x))",
        "torch.view_as_real(torch.fft_rfft(x, 5, 0, 'ortho'))",
        "torch.view_as_real(torch.fft_ifft2(x, [3, -1]))", "torch.view_as_real(torch.fft_rfftn(x))",
        "torch.fft_irfft(torch.fft_rfft(x, None, 0), 7, 0)",
        "torch.fft_hfft(x, None, 1, 'forward')", "torch.fft_rfft(x, None, 0).angle()",
        "torch.fft_fftshift(x), torch.fft_ifftshift(x, [0])",
        "torch.fft_fftfreq(x.size(0)), torch.fft_rfftfreq(x.size(0), 0.5)"}) {
    for (const int opset : {9, 17, 20}) {
      EXPECT_TRUE(agrees(call, {"x:float64[n,8]"}, {.opset = opset}));
    }
  }
}

TEST(Fft, UsesTheOperatorWhereTheOpsetHasIt) {
  const char* call = "torch.fft_rfft(x).abs()";
  EXPECT_THAT(operators(call, {"x:float32[n,8192]"}, {.opset = 17}), testing::Contains("DFT"));
  EXPECT_THAT(refusal(call, {"x:float32[n,8192]"}, {.opset = 16}), testing::HasSubstr("opset 17"));
}

TEST(Fft, IsAccurateAtLengthsThatAreNotPowersOfTwo) {
  EXPECT_TRUE(agrees("torch.fft_irfft(torch.fft_rfft(x), 1001)", {"x:float32[1001]"}));
}

}  // namespace
}  // namespace jit2onnx::test
