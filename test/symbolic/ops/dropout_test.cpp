#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(Dropout, WarnsOnlyIfActive) {
  EXPECT_THAT(warnings("torch.dropout(x, 0.5, False)", {"x:float32[n]"}), testing::IsEmpty());
  EXPECT_THAT(warnings("torch.dropout(x, 0.5, True)", {"x:float32[n]"}),
              testing::ElementsAre(testing::HasSubstr("eval()")));
}

TEST(Dropout, DropsWholeChannels) {
  EXPECT_TRUE(
      agrees("def forward(self, x):\n"
             "  y = torch.feature_dropout(torch.ones_like(x), 0.5, True)\n"
             "  return y - y[:, :, :1]",
             {"x:float32[n,8,5]"}));
}

}  // namespace
}  // namespace jit2onnx::test
