#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Reductions, MatchPyTorchOnFreeAndEmptyAxes) {
  for (const char* call :
       {"x.sum(0), x.mean(1), x.prod(0), x.nansum(), x.nanmean(0)",
        "x.amax(1), x.min(1), x.argmax()",
        "x.logsumexp(0), torch.count_nonzero(x), x.any(0), x.all(1)",
        "x.var(0), torch.std_mean(x, 1, correction=0.5, keepdim=True), x.std(False)"}) {
    for (const int opset : {9, 18}) {
      EXPECT_TRUE(agrees(call, {"x:float32[n,m]"}, {.opset = opset, .empty = true}));
    }
  }
}

TEST(Reductions, PropagateNaNAndInfinity) {
  EXPECT_TRUE(
      agrees("x.max(1), x.min(1), torch.aminmax(x), x.logsumexp(1), x.nansum(1), x.nanmean(1)",
             {"x:float32[3,3]"},
             {.examples = {"torch.tensor([[1., 0., 2.], [0., 0., 0.], [-1., 3., 1.]]).log()"}}));
}

TEST(Reductions, AreExactOnLargeIntegers) {
  for (const int opset : {9, 11, 18}) {
    EXPECT_TRUE(agrees("x.amax(1), x.amin(0), x.max(), x.min(1), x.sum(1), x.sum(0), x.prod(1)",
                       {"x:int64[n,37]"},
                       {.opset = opset,
                        .examples = {"torch.randint(-8589934592, 8589934592, [19, 37])",
                                     "torch.randint(0, 9, [3, 37]) + 1152921504606846977"}}));
  }
}

TEST(Reductions, CompareWholeTensors) {
  EXPECT_TRUE(agrees("torch.equal(x, y), torch.equal(x, x), torch.allclose(x, x + 1e-3, atol=0.1)",
                     {"x:float32[n]", "y:float32[m]"}, {.empty = true}));
  EXPECT_TRUE(agrees("torch.allclose(x, y), torch.allclose(x, y, equal_nan=True)",
                     {"x:float32[2]", "y:float32[2]"},
                     {.examples = {"torch.tensor([0., -1.]).log(), torch.tensor([0., -1.]).log()",
                                   "torch.ones(2), torch.tensor([0., 2.]).log()"}}));
}

TEST(Reductions, MeanOverAFixedAxisIsOneNode) {
  EXPECT_EQ(operators("x.mean(1)", {"x:float32[n,4]"}), Strings{"ReduceMean"});
}

}  // namespace
}  // namespace jit2onnx::test
