#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Padding, EveryModeMatchesPyTorch) {
  for (const std::string mode : {"constant", "reflect", "replicate", "circular"}) {
    for (const char* amounts : {"[1, 2, 0, 1]", "[-1, 2, 1, -1]", "[x.size(3) - 1, 0, 1, 1]"}) {
      const std::string call = "torch.pad(x, " + std::string(amounts) + ", '" + mode + "')";
      EXPECT_TRUE(agrees(call, {"x:float32[n,2,4,5]"}, {.empty = true}));
      EXPECT_TRUE(agrees(call, {"x:int64[2,2,4,w]"},
                         {.opset = 9, .examples = {"torch.arange(80).view(2, 2, 4, 5)"}}));
    }
  }
}

TEST(Padding, ReflectsFromThePartThatIsCropped) {
  EXPECT_TRUE(agrees("torch.reflection_pad1d(x, [3, -3])", {"x:float32[2,5]"}));
}

TEST(Padding, StacksSequences) {
  for (const char* call :
       {"torch.pad_sequence([x, y])", "torch.pad_sequence([x, y, x], True, 2.0, 'left')"}) {
    EXPECT_TRUE(agrees(call, {"x:float32[n,2]", "y:float32[m,2]"}, {.empty = true}));
  }
}

TEST(Padding, FillsAnEmptyTensor) {
  EXPECT_TRUE(agrees("torch.constant_pad_nd(x, [1, 2], 7)", {"x:float32[n,m]"}, {.empty = true}));
}

}  // namespace
}  // namespace jit2onnx::test
