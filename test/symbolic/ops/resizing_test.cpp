#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

const Strings kTargets = {"[5, 3], #None",       "[1, 9], #None",     "[x.size(3), 7], #None",
                          "None, #[2.0, 3.0]",   "None, #[0.5, 2.5]", "None, #[1.1, 0.7]",
                          "None, #[2.1, 1.125]", "None, #[40.3, 1.1]"};

/// `corners` takes the place of the # in `target`.
std::string callOf(const std::string& name, std::string target, const char* corners = "") {
  return "torch." + name + "(x, " + target.replace(target.find('#'), 1, corners) + ")";
}

TEST(Resizing, NearestReadsTheSamePixels) {
  for (const char* name : {"upsample_nearest2d", "_upsample_nearest_exact2d"}) {
    for (const std::string& target : kTargets) {
      EXPECT_TRUE(agrees(callOf(name, target), {"x:float32[n,2,h,w]"}, {.empty = true}));
      EXPECT_TRUE(agrees(callOf(name, target), {"x:uint8[1,2,6,4]"}, {.opset = 10}));
      EXPECT_TRUE(agrees(callOf(name, target), {"x:float64[1,2,6,4]"}));
    }
  }
}

TEST(Resizing, NearestRoundsAsPyTorchOnPixelEdges) {
  EXPECT_TRUE(agrees("torch.upsample_nearest1d(x, None, [41.0])", {"x:float32[1,1,n]"}));
  EXPECT_TRUE(agrees("torch.upsample_nearest1d(x, [46], None)", {"x:float32[1,1,14]"}));
}

TEST(Resizing, FiltersMatchPyTorch) {
  for (const char* name : {"upsample_bilinear2d", "upsample_bicubic2d", "_upsample_bilinear2d_aa",
                           "_upsample_bicubic2d_aa", "_upsample_lanczos2d_aa"}) {
    for (const std::string& target : kTargets) {
      for (const char* corners : {"False, ", "True, "}) {
        EXPECT_TRUE(agrees(callOf(name, target, corners), {"x:float32[n,2,h,w]"}, {.empty = true}));
        EXPECT_TRUE(agrees(callOf(name, target, corners), {"x:float64[1,2,9,4]"}, {.opset = 9}));
      }
    }
  }
}

TEST(Resizing, ServesOneAndThreeAxes) {
  EXPECT_TRUE(
      agrees("torch.upsample_linear1d(x, [7], False, None)", {"x:float32[n,2,w]"}, {.opset = 11}));
  EXPECT_TRUE(
      agrees("torch.upsample_trilinear3d(x, [7, 1, 3], True, None)", {"x:float32[1,2,d,h,w]"}));
}

TEST(Resizing, DoublingIsOneNode) {
  for (const char* call : {"torch.upsample_nearest2d(x, None, [2.0, 2.0])",
                           "torch.upsample_bilinear2d(x, None, False, [2.0, 2.0])"}) {
    EXPECT_EQ(operators(call, {"x:float32[n,2,h,w]"}), Strings{"Resize"});
  }
}

TEST(Resizing, RoundsBytesAsPyTorch) {
  for (const char* name : {"upsample_bilinear2d", "upsample_bicubic2d", "_upsample_bilinear2d_aa",
                           "_upsample_bicubic2d_aa"}) {
    for (const std::string& target : kTargets) {
      EXPECT_TRUE(
          agrees("def forward(self, x):\n  x = x * 51\n  return " + callOf(name, target, "False, "),
                 {"x:uint8[1,c,h,w]"}));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
