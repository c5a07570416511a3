#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Distances, MatchPyTorch) {
  for (const char* call : {
           "torch.pairwise_distance(a, b[:1], 1.5, 0.1, True)",
           "torch.pairwise_distance(a, b[:1], -float('inf'))",
           "torch.cosine_similarity(a, b[:1, :1], -1)",
           "torch.cosine_similarity(a * 0, a, 0)",
           "torch.cdist(a, b)",
           "torch.cdist(a.repeat(5, 1), b[None] + 1)",
           "torch.cdist(a, b, 0.0)",
           "torch.cdist(a, b, float('inf'))",
           "torch.pdist(a, 3.0)",
           "torch.bilinear(a, a, b[:, None] * b[:, :, None], b.sum(1))",
       }) {
    for (const int opset : {9, 18}) {
      EXPECT_TRUE(
          agrees(call, {"a:float32[n,k]", "b:float32[m,k]"}, {.opset = opset, .empty = true}));
    }
  }
}

}  // namespace
}  // namespace jit2onnx::test
