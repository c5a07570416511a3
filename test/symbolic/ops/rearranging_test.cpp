#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Rearranging, FollowsFreeAxes) {
  expectAllAgree(
      {"x.repeat(2, 1, 3)", "x.repeat(0, 2)", "x.tile([k * k])", "x[:0].tile([-1 - k * k, 1])",
       "x.roll(k)", "x.roll(1, 1)", "x.roll([k, -1], [0, 1])", "x.flip([0, 1])", "x.rot90(-1)",
       "x.rot90(2)", "x.repeat_interleave(2, 0)", "x.repeat_interleave(k * k)",
       "torch.kron(x, x.t())", "torch.cartesian_prod([x.sum(0), x.sum(1)])",
       "torch.combinations(x.sum(0), 3)", "torch.combinations(x.sum(1), 2, True)"},
      {"x:float32[n,m]", "k:int"});
}

TEST(Rearranging, RepeatsEachElementItsOwnNumberOfTimes) {
  expectAllAgree(
      {"x.repeat_interleave(counts, 0)", "torch.repeat_interleave(counts.int())",
       "torch.repeat_interleave(counts, output_size=4)"},
      {"x:float32[n,2]", "counts:int64[m]"}, {11, 18},
      {"torch.rand(5, 2), torch.tensor([0, 3, 0, 1, 0])", "torch.rand(2, 2), torch.tensor([0, 0])",
       "torch.rand(3, 2), torch.tensor([2])", "torch.rand(0, 2), torch.zeros(0).long()"});
}

}  // namespace
}  // namespace jit2onnx::test
