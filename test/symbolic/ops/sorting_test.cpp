#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Sorting, MatchesPyTorchAtEveryOpset) {
  for (const char* input : {"x:float32[n,5]", "x:int64[n,5]", "x:uint8[n,5]"}) {
    for (const int opset : {9, 10, 18}) {
      // With no rows, a bare TopK would kill ONNX Runtime.
      EXPECT_TRUE(agrees("x.sort(stable=True), x.sort(stable=True, descending=True), x.topk(2)[0]",
                         {input}, {.opset = opset, .empty = true}));
    }
  }
}

TEST(Sorting, PutsNaNAboveInfinity) {
  const Strings examples = {
      "torch.tensor([1., 0., 2., -1., 0., 3.]) / torch.tensor([0, 0, 1, 0, 0, 1])"};
  for (const int opset : {9, 10, 18}) {
    EXPECT_TRUE(agrees("x.topk(3)[0], x.topk(2)[0], x.topk(5, largest=False)[0]", {"x:float32[n]"},
                       {.opset = opset, .examples = examples}));
  }
  EXPECT_TRUE(
      agrees("x.sort(stable=True), x.median(0), x.nanmedian(), x.kthvalue(4), "
             "x.quantile(0.3), x.nanquantile(0.5)",
             {"x:float32[n]"}, {.examples = examples}));
}

TEST(Sorting, IsExactOnLargeIntegers) {
  for (const int opset : {10, 18}) {
    EXPECT_TRUE(agrees("x.sort(stable=True)", {"x:int64[n]"},
                       {.opset = opset,
                        .examples = {"torch.randint(-8589934592, 8589934592, [40])",
                                     "torch.randint(0, 9, [40]) - 1152921504606846977"}}));
  }
}

TEST(Sorting, PicksByRank) {
  EXPECT_TRUE(agrees("x.median(), x.nanmedian()", {"x:float32[n]"}, {.empty = true}));
  EXPECT_TRUE(agrees("x.mode()[0], x.median(1)[0]", {"x:int64[n,9]"}, {.empty = true}));
  EXPECT_TRUE(agrees("x.quantile(torch.tensor([0., 0.4, 1.]), 0, True)", {"x:float32[n,m]"}));
}

TEST(Sorting, AFreeAxisNeedsOpset10) {
  EXPECT_THAT(refusal("x.sort()", {"x:float32[n]"}, {.opset = 9}), testing::HasSubstr("opset 10"));
}

}  // namespace
}  // namespace jit2onnx::test
