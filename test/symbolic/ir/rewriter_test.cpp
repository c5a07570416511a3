#include "symbolic/ir/rewriter.h"

#include "symbolic/emit/op.h"
#include "symbolic/support/internal_fault.h"
#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

using Edit = std::function<void(Rewriter&, const Node&)>;

GraphPass atEach(const std::string& type, const Edit& edit) {
  return [=](Draft& graph) {
    Rewriter rewriter(graph);
    rewriter.forEachNode([&](const Node& node) {
      if (node.type == type) edit(rewriter, node);
    });
  };
}

constexpr auto kGraph = R"(
  g (float[3] x, bool c) => (b, y) {
    a = Neg (x)
    b = Abs (a)
    dead = Exp (a)
    y = If (c) <then_branch = t () => (p) { p = Mul (b, b) }, else_branch = e () => (b) {}>
  })";

TEST(Rewriter, CountsOnlyTheUsesThatAreLive) {
  TextGraph read(kGraph);
  const Rewriter rewriter(read.graph());
  EXPECT_TRUE(rewriter.isUsedOnce(read["a"]));
  EXPECT_EQ(rewriter.usesOf(read["b"]).size(), 4);
  EXPECT_TRUE(rewriter.usesOf(read["dead"]).empty());
}

TEST(Rewriter, ReplacesAValueInBlocksAndOutputsAndDropsWhatIsLeftUnread) {
  const auto skipNegation = [](Rewriter& rewriter, const Node& node) {
    const Tensor negated = node.inputs[0];
    const Tensor x = negated.info().producer->inputs[0];
    rewriter.replaceOutput(0, op("Abs", {x}));
    EXPECT_TRUE(rewriter.usesOf(negated).empty());
    EXPECT_TRUE(rewriter.isUsedOnce(x));
  };
  EXPECT_EQ(after(atEach("Abs", skipNegation), kGraph), spelledOut(R"(
    g (float[3] x, bool c) => (b, y) {
      b = Abs (x)
      y = If (c) <then_branch = t () => (p) { p = Mul (b, b) }, else_branch = e () => (b) {}>
    })"));
}

TEST(Rewriter, InsertsInTheBlockOfTheVisitedNode) {
  const auto guard = [](Rewriter& rewriter, const Node& node) {
    rewriter.replaceInput(1, op("Relu", {node.inputs[1]}));
  };
  EXPECT_EQ(after(atEach("Mul", guard), kGraph), spelledOut(R"(
    g (float[3] x, bool c) => (b, y) {
      a = Neg (x)
      b = Abs (a)
      y = If (c) <then_branch = t () => (p) { r = Relu (b)  p = Mul (b, r) },
                  else_branch = e () => (b) {}>
    })"));
}

TEST(Rewriter, DoesNotShareAnEqualNodeThatComesLater) {
  const auto absoluteFirst = [](Rewriter& rewriter, const Node& node) {
    rewriter.replaceInput(0, op("Abs", {node.inputs[0]}));
  };
  EXPECT_THAT(
      after(atEach("Cos", absoluteFirst), "g (float[3] x) => (a, b) { a = Cos (x)  b = Abs (x) }"),
      testing::HasSubstr("v0 = Abs (x)\n  v1 = Cos (v0)\n  v2 = Abs (x)"));
}

TEST(Rewriter, TakesABadEditForAFault) {
  const auto expectFault = [](const Edit& edit) {
    EXPECT_THROW(after(atEach("Abs", edit), kGraph), InternalFault);
  };
  expectFault([](Rewriter& rewriter, const Node& node) {
    rewriter.replaceOutput(0, op("Cast", {node.inputs[0]}, {{"to", DType::Float64}}));
  });
  expectFault(
      [](Rewriter& rewriter, const Node& node) { rewriter.replaceInput(0, node.outputs[0]); });
  expectFault([](Rewriter& rewriter, const Node& node) {
    Node& unchecked = draft().append({"Add", {node.inputs[0]}});
    rewriter.replaceOutput(0, draft().addOutput(unchecked, node.outputs[0].type()));
  });
}

}  // namespace
}  // namespace jit2onnx::test
