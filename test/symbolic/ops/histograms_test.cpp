#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Histograms, MatchPyTorch) {
  for (const int opset : {11, 18}) {
    EXPECT_TRUE(agrees("x.histc(4), x.histc(3, -1, 1), torch.histogram(x, 3)", {"x:float32[n]"},
                       {.opset = opset, .empty = true}));
    EXPECT_TRUE(
        agrees("k.bincount(), k.bincount(minlength=9)", {"k:int64[n]"},
               {.opset = opset, .examples = {"torch.tensor([3, 0, 3])", "torch.zeros(0).long()"}}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
