#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Convolution, MatchesPyTorch) {
  for (const char* call : {
           "torch.conv2d(x, self.w, self.b, [2, 1], [1, 2], [1, 2], 2)",
           "torch.conv2d(x, self.w, None, [1, 1], 'same', [1, 3], 2)",
           "torch.conv2d(x[0], self.w, self.b, [1, 1], 'valid', [1, 1], 2)",
           "torch.conv1d(x.flatten(2), self.w[:, :, 0], None, [2], [3], [1], 2)",
           "torch.conv_transpose2d(x, self.w, self.b, [2, 3], [1, 0], [1, 2], 2, [1, 2])",
           "torch.conv_transpose2d(x, self.w, None, [1, 2], [2, 0], [1, 2], 1, [2, 3])",

       }) {
    for (const std::string dtype : {"float32", "float64", "int64"}) {
      EXPECT_TRUE(agrees(call, {"x:" + dtype + "[n,4,h,w]"},
                         {.opset = dtype == "float64" ? 9 : 18,
                          .weights = {"w:" + dtype + "[4,2,3,2]", "b:" + dtype + "[4]"},
                          .empty = true}));
    }
  }
}

TEST(Convolution, PadsToTheSameSizeWithAFreeKernel) {
  EXPECT_TRUE(
      agrees("torch.conv1d(x, w, None, [1], 'same')", {"x:float32[2,3,n]", "w:float32[2,3,k]"}));
}

TEST(Convolution, TakesTimeFirst) {
  EXPECT_TRUE(agrees("torch.conv_tbc(x, w, w[0, 0], 1)", {"x:float32[t,n,4]", "w:float32[3,4,2]"}));
}

TEST(Convolution, IsOneNode) {
  const Settings settings = {.weights = {"w:float32[4,4,2,2]"}};
  const Strings inputs = {"x:float32[n,4,h,w]"};
  EXPECT_EQ(operators("torch.conv2d(x, self.w, None, [1, 1], 'same')", inputs, settings),
            Strings{"Conv"});
  EXPECT_EQ(operators("torch.conv_transpose2d(x, self.w, None, [2, 2])", inputs, settings),
            Strings{"ConvTranspose"});
}

}  // namespace
}  // namespace jit2onnx::test
