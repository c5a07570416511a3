#include "passes/legalize/blocks.h"

#include "symbolic/support/refusal.h"
#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

TEST(Blocks, SidesOfDifferentShapesNeedOpset11) {
  constexpr auto kText = R"(
    g (float[2] a, float[3] b, bool c) => (y) {
      y = If (c) <then_branch = t () => (a) {}, else_branch = e () => (b) {}>
    })";
  EXPECT_NO_THROW(refuseIllegalBlocks(TextGraph(kText, 11).graph()));
  EXPECT_THAT([&] { refuseIllegalBlocks(TextGraph(kText, 10).graph()); },
              testing::Throws<Refusal>(testing::Property(&Refusal::neededOpset, 11)));
}

}  // namespace
}  // namespace jit2onnx::test
