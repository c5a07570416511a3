#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(EmbeddingBags, MatchPyTorchWithEmptyBagsAndPadding) {
  for (const char* rest :
       {"0, False, None, False, None", "1, False, None, False, None", "2, False, None, False, None",
        "0, False, ids.float(), True, 1", "1, False, None, True, -1", "2, False, None, False, 1"}) {
    for (const int opset : {9, 18}) {
      EXPECT_TRUE(
          agrees("torch.embedding_bag(self.w, ids, starts, False, " + std::string(rest) + ")[0]",
                 {"ids:int64[n]", "starts:int64[b]"},
                 {.opset = opset,
                  .weights = {"w:float32[5,3]"},
                  .examples = {"torch.tensor([1, 4, 0, 2, 4, 3]), torch.tensor([0, 0, 1, 2, 2, 6])",
                               "torch.tensor([3, 1]), torch.tensor([0, 2])",

                               "torch.zeros(0).long(), torch.tensor([0, 0])"}}));
    }
  }
}

TEST(EmbeddingBags, RefuseTheResultsMeantForTheBackwardPass) {
  EXPECT_NE(refusal("torch.embedding_bag(w, ids, ids)", {"w:float32[5,3]", "ids:int64[2]"}), "");
}

TEST(EmbeddingBags, RenormalizingChangesOnlyTheNamedRows) {
  for (const std::string name : {"embedding_renorm_", "_no_grad_embedding_renorm_"}) {
    EXPECT_TRUE(agrees("def forward(self, w, ids):\n  table = w * 2\n  torch." + name +
                           "(table, ids, 2.5, 2.0)\n  return table",
                       {"w:float32[7,3]", "ids:int64[n]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
