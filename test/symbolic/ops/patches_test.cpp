#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Patches, MatchPyTorch) {
  for (const char* call : {
           "torch.pixel_shuffle(x, 2)",
           "torch.pixel_shuffle(x[0], 2)",

           "torch.channel_shuffle(x, 2)",
           "torch.im2col(x, [2, 3], [2, 1], [1, 2], [1, 2])",
           "torch.col2im(torch.im2col(x, [2, 3], [2, 1], [1, 2], [1, 2]), x.shape[2:], [2, 3], [2, "
           "1], [1, 2], [1, 2])",
           "torch.col2im(x[0].flatten(1), [x.size(2) + 1, x.size(3) + 1], [2, 2], [1, 1], [0, 0], "
           "[1, 1])",
       }) {
    for (const int opset : {9, 16, 18}) {
      EXPECT_TRUE(agrees(call, {"x:float32[n,8,h,w]"}, {.opset = opset, .empty = true}));
    }
  }
}

TEST(Patches, UnshufflingMatchesPyTorch) {
  for (const char* input : {"x:float32[n,2,4,6]", "x:int64[3,2,2]", "x:float32[0,2,4,6]"}) {
    EXPECT_TRUE(agrees("torch.pixel_unshuffle(x, 2)", {input}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
