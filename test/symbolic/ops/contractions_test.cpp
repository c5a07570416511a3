#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Contractions, EinsumMatchesPyTorch) {
  for (const std::string equation :
       {"bij,bjk->bik", "...ij,...jk", "bii,bjk->kb", "bij,cjk->", "bij,bjk->kjib", "Bij, Ajk"}) {
    EXPECT_TRUE(agrees("torch.einsum('" + equation + "', [a, b])",
                       {"a:float32[n,3,3]", "b:float32[m,3,k]"}, {.opset = 9, .empty = true}));
  }
  EXPECT_TRUE(
      agrees("torch.einsum('ii', [a]), torch.einsum('ij,jk,kl', [a, a, a], path=[1, 2, 0, 1])",
             {"a:int32[3,3]"}));
}

TEST(Contractions, TensordotAndInner) {
  EXPECT_TRUE(agrees("torch.tensordot(a, a, [0, 2], [0, 1]), torch.inner(a, a)",
                     {"a:float32[n,3,3]"}, {.empty = true}));
}

TEST(Contractions, AWriteThroughAnEinsumViewIsNotLost) {
  const char* source = R"(
def forward(self, x):
    y = x * 2
    torch.einsum('ij->ji', [y]).add_(1)
    return y
)";
  EXPECT_NE(compare(source, {"x:float32[2,3]"}).kind, Verdict::Kind::Wrong);
}

}  // namespace
}  // namespace jit2onnx::test
