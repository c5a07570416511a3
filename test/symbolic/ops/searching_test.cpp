#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Searching, FindsBothSides) {
  for (const int opset : {9, 18}) {
    EXPECT_TRUE(agrees("torch.searchsorted(s, x), torch.bucketize(x, s, right=True)",
                       {"s:float32[n]", "x:float32[m]"},
                       {.opset = opset,
                        .examples = {"torch.tensor([0., 0., 1., 2.]), torch.arange(-1., 9.).log()",
                                     "torch.zeros(0), torch.ones(2)"}}));
  }
}

TEST(Searching, TestsMembership) {
  EXPECT_TRUE(agrees("torch.isin(x, y), torch.isin(x, 2, invert=True)",
                     {"x:float32[n]", "y:float32[m]"},
                     {.examples = {"torch.arange(-2., 5.).sqrt(), torch.arange(-9., 3.).sqrt()",
                                   "torch.zeros(2), torch.zeros(0)"}}));
}

TEST(Searching, FindsDistinctElements) {
  for (const char* call :
       {"torch._unique2(x, True, True, True)", "torch._unique2(x, True, False, False)",
        "torch._unique2(x, True, False, True)", "torch._unique(x)", "torch.unique_dim(x, 0)",
        "torch.unique_consecutive(x, False, True)", "torch.unique_consecutive(x, True, False)",
        "torch.unique_consecutive(x, False, False, 0)"}) {
    EXPECT_TRUE(
        agrees(call, {"x:int64[n,2]"}, {.opset = 11, .examples = {"torch.randint(0, 2, [9, 2])"}}));
  }
  EXPECT_TRUE(
      agrees("torch._unique(x)[0]", {"x:float32[n]"},
             {.examples = {"torch.tensor([4., -1., 1., -1., 4.]).sqrt()", "torch.ones(0)"}}));
}

}  // namespace
}  // namespace jit2onnx::test
