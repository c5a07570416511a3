#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Cumulative, MatchPyTorch) {
  for (const char* input : {"x:float32[n,m]", "x:int32[5,3]", "x:float32[]"}) {
    for (const int opset : {9, 18}) {
      EXPECT_TRUE(agrees("x.cumsum(0), x.cumprod(-1), x.cummax(0), x.cummin(-1)", {input},
                         {.opset = opset, .empty = true}));
    }
  }
}

TEST(Cumulative, CarryNaNAndInfinity) {
  EXPECT_TRUE(agrees("x.cummax(0), x.cummin(0), x.logcumsumexp(0), x.cumprod(0)", {"x:float32[n]"},
                     {.examples = {"torch.tensor([0., 0., 2., 2., -1., 5., -1.]).log()",
                                   "torch.cat([torch.zeros(1), torch.full([40], 1e30)])"}}));
}

TEST(Cumulative, ReduceSegments) {
  for (const std::string name : {"sum", "mean", "max", "prod"}) {
    EXPECT_TRUE(agrees("torch.segment_reduce(x, '" + name + "', lengths=k)",
                       {"x:float32[n,2]", "k:int64[m]"},
                       {.examples = {"torch.randn(6, 2), torch.tensor([0, 2, 0, 4])"}}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
