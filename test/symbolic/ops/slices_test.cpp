#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Slices, FollowFreeAxes) {
  expectAllAgree(
      {"x[1:-1]", "x[:, -3::2]", "x[5:2]", "x[-1]", "x.narrow(1, -1, 1)", "x.unfold(0, 2, 1)",
       "x.unfold(1, 2, 2)", "x.unfold(0, 0, 3)", "x.slice_scatter(x[1::2] * 2, 0, 1, None, 2)",
       "x.slice_scatter(x[:, -2:] * 2, 1, -2)", "x.select_scatter(x[:, 0], 1, -1)"},
      {"x:float32[n,m]"});
}

TEST(Slices, OfOneFreeAxisGetBuffersOfTheirOwnSizeAtOpset10) {
  expectAllAgree({"torch.cat([(x[1:2] - x[:1]).exp(), (x[2:] - x[:-2]).exp(), -x[-1:].exp()])",
                  "torch.cat([x[:0], (x.exp().sin()[1:].exp() + 1).sin(), x[::2].exp().sin()])"},
                 {"x:float32[n,m]"}, {10});
}

TEST(Slices, TakeRunTimeBounds) {
  expectAllAgree({"x[a:b]", "x[a::max(b, 1)]", "x.slice_scatter(-x[a:b], 0, a, b)"},
                 {"x:int64[n]", "a:int", "b:int"}, {9, 10, 18});
}

}  // namespace
}  // namespace jit2onnx::test
