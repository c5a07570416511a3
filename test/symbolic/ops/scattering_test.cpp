#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Scattering, CombinesRepeatsAtEveryOpset) {
  for (const std::string mode : {"sum", "prod", "mean", "amax", "amin"}) {
    const std::string call = "x.scatter_reduce(1, (y[1:] > 0).long(), y, '" + mode + "'";
    expectAllAgree({call + ")", call + ", include_self=False)"},
                   {"x:float32[n,3]", "y:float32[n,m]"}, {9, 18});
    expectAllAgree({call + ", include_self=False)"}, {"x:int64[n,3]", "y:int64[n,m]"}, {11, 18});
  }
}

TEST(Scattering, ExtremesPropagateNaN) {
  expectAllAgree({"x.scatter_reduce(0, torch.tensor([0, 0, 1]), x.flip(0), 'amax')",
                  "x.index_reduce(0, torch.tensor([2, 0, 2]), x.flip(0), 'amin')"},
                 {"x:float32[3]"}, {11, 18}, {"torch.tensor([1.0, 2.0, float('nan')])"});
}

TEST(Scattering, WritesSlicesAndMasks) {
  expectAllAgree(
      {"x.index_add(1, torch.tensor([2, 2, 0]), x, alpha=2)",
       "x.index_copy(1, torch.tensor([2, 0, 1]), x)", "x.index_fill(1, torch.tensor([-1]), 5)",
       "x.scatter(1, (x > 0).long(), 4)", "x.scatter(1, (x > 0).long(), x, reduce='multiply')",
       "x.put(torch.tensor([-1, 0, -1]), x[0], True)", "x.masked_scatter(x > 0, -x)",
       "x.sum(0).masked_scatter(x > 0, x)"},
      {"x:float32[n,3]"});
}

}  // namespace
}  // namespace jit2onnx::test
