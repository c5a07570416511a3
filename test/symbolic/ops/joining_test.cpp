#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Joining, FollowsFreeAxes) {
  expectAllAgree({"torch.cat([x, x.long(), torch.zeros(0)], -1)", "torch.stack([x, x], -1)",
                  "torch.hstack([x, x])", "torch.vstack([x, x.sum(0)])", "torch.dstack([x, x])",
                  "torch.column_stack([x.sum(1), x])", "torch.block_diag([x, x.sum(), x.t() > 0])",
                  "torch._chunk_cat([x, x.flatten()], 0, 3)"},
                 {"x:float32[n,m]"});
}

TEST(Joining, PromotesZeroDimensionalPartsAsPyTorchDoes) {
  expectAllAgree({"torch.hstack([x, y])", "torch.block_diag([x, y])", "torch.kron(x, y)"},
                 {"x:float32[n]", "y:float64[]"});
}

TEST(Joining, TakesAListOfRunTimeLength) {
  expectAllAgree(
      {"torch.vstack(x.unbind(0))", "torch.hstack(x.unbind(0))", "torch.column_stack(x.unbind(1))"},
      {"x:float32[n,m]"}, {14});
}

}  // namespace
}  // namespace jit2onnx::test
