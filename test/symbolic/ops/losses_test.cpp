#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Losses, MatchPyTorch) {
  for (std::string call : {
           "l1_loss(x, y, #)",
           "mse_loss(x, y, #)",
           "smooth_l1_loss(x, y, #, 0.0)",
           "huber_loss(x, y, #, 0.5)",
           "soft_margin_loss(x * 9, y, #)",
           "binary_cross_entropy((x * 99).sigmoid().round(), y.sigmoid(), y, #)",
           "binary_cross_entropy_with_logits(x * 50, y, y, x, #)",
           "kl_div(x, y.relu(), #)",
           "poisson_nll_loss(x, y.abs() * 2, True, True, 1e-8, #)",
           "hinge_embedding_loss(x, y.floor(), 0.5, #)",
           "margin_ranking_loss(x, y, y.floor(), 0.5, #)",
           "cosine_embedding_loss(x, y, y.sum(1).floor(), 0.1, #)",
           "triplet_margin_loss(x, y, x * y, 1.0, 2.0, 1e-6, True, #)",
       }) {
    const size_t slot = call.find('#');
    for (const char reduction : {'0', '1', '2'}) {
      call[slot] = reduction;
      EXPECT_TRUE(agrees("torch." + call, {"x:float32[n,m]", "y:float32[n,m]"}, {.empty = true}));
    }
  }
}

TEST(Losses, WrapAndOverflowAsPyTorch) {
  for (const char* call :
       {"torch.margin_ranking_loss(x, y, y, 0.5, 0)", "torch.triplet_margin_loss(x, y, x * y)",
        "torch.cosine_embedding_loss(x * 9, y * 9, torch.ones(1))"}) {
    EXPECT_TRUE(agrees(call, {"x:uint8[n,3]", "y:uint8[n,3]"}));
  }
  EXPECT_TRUE(
      agrees("torch.soft_margin_loss(x * 200, x, 0), torch.soft_margin_loss(x * -200, x, 0)",
             {"x:float32[n]"}));
}

}  // namespace
}  // namespace jit2onnx::test
