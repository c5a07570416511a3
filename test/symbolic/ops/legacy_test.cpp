#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Legacy, Casts) {
  for (const std::string name : {"Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"})
    EXPECT_TRUE(agrees("torch._cast_" + name + "(x.abs() * 9)", {"x:float32[n,3]"}));
  EXPECT_TRUE(agrees(R"(
def forward(self, x):
  y = x.clone()
  torch._cast_Float(y).add_(1)
  torch._cast_Double(y).add_(2)
  return y
)",
                     {"x:float32[n]"}));
}

TEST(Legacy, Interpolation) {
  for (const std::string call : {
           "__interpolate(x, None, 1.7, 'nearest', None)",
           "__interpolate(x, None, [1.7, 2.3], 'bilinear', False, True)",
           "__interpolate(x, None, [1.7, 2.3], 'bilinear', False, False)",
           "__interpolate(x, None, 1.7, 'bicubic', True, True)",
           "__interpolate(x, [3, 7], None, 'bilinear', True)",
           "__interpolate(x, 3, None, 'area', None)",
           "__interpolate(x[0], None, 2.5, 'linear', False, True)",
           "__interpolate(x[None], None, 1.5, 'trilinear', False, True)",
           "__upsample(x, None, 2, 'bilinear', False)",
           "__upsample_nearest(x, [4, 9], None)",
           "__upsample_bilinear(x, [4, 9], None)",
       }) {
    EXPECT_TRUE(agrees("torch." + call, {"x:float32[1,2,h,5]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
