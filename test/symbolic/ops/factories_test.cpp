#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Factories, TakeRunTimeSizesAndValues) {
  expectAllAgree({"torch.zeros(x.size())", "torch.full([x.size(0), 2], k)", "x.new_ones([k * k])",
                  "torch.full_like(x.int(), k)", "torch.tensor([[k, 1], [2, k]])",
                  "x.clone().fill_(x.sum())", "torch.empty_strided([x.size(0)], [2]).zero_()"},
                 {"x:float32[n,m]", "k:int"});
}

}  // namespace
}  // namespace jit2onnx::test
