#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(GridSampling, EveryModeMatchesPyTorch) {
  for (const int mode : {0, 1, 2}) {
    for (const int outside : {0, 1, 2}) {
      for (const char* corners : {"False", "True"}) {
        const std::string call = "torch.grid_sampler(x, grid * 2, " + std::to_string(mode) + ", " +
                                 std::to_string(outside) + ", " + corners + ")";
        for (const int opset : {9, 16}) {
          EXPECT_TRUE(agrees(call, {"x:float32[n,2,h,w]", "grid:float32[n,3,4,2]"},
                             {.opset = opset, .empty = true}));
        }
        if (mode == 2) continue;
        EXPECT_TRUE(
            agrees(call, {"x:float32[2,2,3,4,5]", "grid:float32[2,3,n,2,3]"}, {.opset = 20}));
      }
    }
  }
}

TEST(GridSampling, SamplesFarOutside) {
  for (const char* modes : {"0, 0", "1, 0", "2, 0", "0, 1", "1, 1"}) {
    for (const int opset : {11, 20}) {
      EXPECT_TRUE(agrees("torch.grid_sampler(x, grid * 1e12, " + std::string(modes) + ", False)",
                         {"x:float32[1,2,3,4]", "grid:float32[1,3,4,2]"}, {.opset = opset}));
    }
  }
}

TEST(GridSampling, AffineGridsMatchPyTorch) {
  EXPECT_TRUE(agrees("torch.affine_grid_generator(t, x.shape, True)",
                     {"t:float32[n,2,3]", "x:float32[n,1,h,w]"}));
  EXPECT_TRUE(agrees("torch.affine_grid_generator(t, [2, 1, 3, 1, 4], False)", {"t:float64[2,3,4]"},
                     {.opset = 9}));
}

}  // namespace
}  // namespace jit2onnx::test
