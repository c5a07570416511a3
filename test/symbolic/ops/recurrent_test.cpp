#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

// Whole layers need torch.nn's parameter lists, and are tested in test/python.
TEST(RecurrentCells, MatchPyTorch) {
  const Strings inputs = {"x:float32[n,3]", "h:float32[n,2]"};
  const auto weights = [](const std::string& rows) -> Settings {
    return {.weights = {"wi:float32[" + rows + ",3]", "wh:float32[" + rows + ",2]",
                        "b:float32[" + rows + "]"}};
  };
  EXPECT_TRUE(agrees("torch.lstm_cell(x, [h, h * 2], self.wi, self.wh, self.b, self.b)", inputs,
                     weights("8")));
  EXPECT_TRUE(
      agrees("torch.gru_cell(x, h, self.wi, self.wh, self.b, -self.b)", inputs, weights("6")));
  EXPECT_TRUE(agrees("torch.rnn_tanh_cell(x, h, self.wi, self.wh)", inputs, weights("2")));
  EXPECT_TRUE(agrees("torch.rnn_relu_cell(x, h, self.wi, self.wh)", inputs, weights("2")));
}

TEST(PackedSequences, PackAndPad) {
  const auto* source = R"(
def forward(self, x, lengths):
  data, sizes = torch._pack_padded_sequence(x, lengths, True)
  return data, sizes, torch._pad_packed_sequence(data, sizes, False, -7.0, 6))";
  const Settings settings = {.examples = {"torch.randn(3, 5, 2), torch.tensor([4, 2, 2])",
                                          "torch.randn(1, 2, 2), torch.tensor([2])"}};
  EXPECT_TRUE(agrees(source, {"x:float32[n,t,2]", "lengths:int64[n]"}, settings));
}

}  // namespace
}  // namespace jit2onnx::test
