#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(ClassLosses, MatchPyTorch) {
  for (std::string call : {
           "nll_loss_nd(x, t[:, 0].abs(), self.w, #, 2)",
           "nll_loss_nd(x[0], t[0, 0].abs(), None, #)",
           "cross_entropy_loss(x, t[:, 0].abs(), self.w.abs(), #, 1, 0.2)",
           "cross_entropy_loss(x[:, :, None] * x[:, None], t.abs(), None, #)",
           "cross_entropy_loss(x, x.softmax(1), self.w, #, -100, 0.1)",
           "multi_margin_loss(x, t[:, 0].abs(), 2, 0.5, self.w, #)",
           "multilabel_margin_loss(x, t.clamp(-1), #)",
           "ctc_loss((x[:, :, None] * self.w).transpose(0, 1).log_softmax(2), t.abs() // 2 + 1, 6 "
           "- t[:, 0].abs() // 2, t[:, 1].abs(), 0, #, True)",
       }) {
    const size_t slot = call.find('#');
    for (const char reduction : {'0', '1', '2'}) {
      call[slot] = reduction;
      EXPECT_TRUE(agrees("torch." + call, {"x:float32[n,6]", "t:int64[n,6]"},
                         {.opset = reduction == '0' ? 9 : 18,
                          .weights = {"w:float32[6]"},
                          // PyTorch leaves the reduced margin loss of an empty batch uninitialized.
                          .empty = call.find("margin") == std::string::npos}));
    }
  }
}

TEST(ClassLosses, ConnectionistLossTakesConcatenatedTargets) {
  for (const int opset : {9, 18}) {
    EXPECT_TRUE(
        agrees("torch.ctc_loss(x.log_softmax(2), torch.tensor([1, 1, 0, 0, 0]), [5, 4, 2], [3, 0, "
               "2], 2, 0)",
               {"x:float64[5,3,3]"}, {.opset = opset}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
