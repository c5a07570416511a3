#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Diagonals, FollowFreeAxes) {
  expectAllAgree({"x.diagonal()", "x.diagonal(2, 1, 0)", "x.diagonal(k)", "x.diag(-9)",
                  "x.diag_embed(k)", "x.diag_embed(-1, 2, 0)", "x.diagflat(1)",
                  "x.diagonal_scatter(-x.diagonal(k), k)", "x.clone().fill_diagonal_(7)",
                  "x.clone().fill_diagonal_(7, True)", "x.triu(k)", "x.tril(-1)",
                  "torch.eye(x.size(0), x.size(1))", "torch.triu_indices(x.size(0), x.size(1), k)"},
                 {"x:float32[n,m]", "k:int"});
}

TEST(Diagonals, KeepNaNToItsOwnPlace) {
  expectAllAgree({"x.diag()", "x.expand(3, 3).triu()"}, {"x:float32[3]"}, {9, 18},
                 {"torch.tensor([float('nan'), float('inf'), 1.0])"});
}

}  // namespace
}  // namespace jit2onnx::test
