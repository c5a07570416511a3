#include "test/support/tables.h"

namespace jit2onnx::test {
namespace {

TEST(Splitting, IntoAKnownNumberOfPieces) {
  expectAllAgree(
      {"x.split(4, 1)", "x.split([0, 6], -1)", "x.chunk(4, 1)", "x.unbind(1)", "x.tensor_split(3)",
       "x.tensor_split([2, 1, -1, 9])", "x.hsplit(3)", "x.tensor_split(torch.tensor([1, 3]))"},
      {"x:float32[n,6]"});
}

TEST(Splitting, TakesATensorOfUnknownRank) {
  expectAllAgree({"x.squeeze().split([2, 4], -1)", "torch.stack([x.squeeze(), -x.squeeze()], 1)",
                  "torch.stack([x, -x], x.size(0) % 3)"},
                 {"x:float32[n,6]"}, {18});
}

TEST(Splitting, IntoARunTimeNumberOfPieces) {
  for (const char* input : {"x:float32[n,m]", "x:bool[n,m]"}) {
    expectAllAgree({"torch.cat(x.split(2)[::-1])", "len(x.chunk(4))", "x.chunk(3, 1)[-1]",
                    "torch.stack(x.unbind(0), 1)", "x.tensor_split(x.size(1) + 1)[0]",
                    "x.tensor_split(torch.arange(x.size(1)))[-1]"},
                   {input}, {14});
  }
}

}  // namespace
}  // namespace jit2onnx::test
