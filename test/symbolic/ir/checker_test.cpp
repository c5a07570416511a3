#include "symbolic/ir/checker.h"

#include "symbolic/support/internal_fault.h"
#include "test/support/graph_text.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;

/// What the checker says once `damage` has been done.
std::string faultAfter(const std::function<void(TextGraph&)>& damage) {
  TextGraph read(R"(
    g (float[3] x, int64[3] k, bool c) => (z) {
      a = Abs (x)
      y = If (c) <then_branch = t () => (p) { p = Exp (a) },
                  else_branch = e () => (q) { q = Neg (a) }>
      z = Add (y, a)
    })");
  damage(read);
  try {
    checkGraph(read.graph());
  } catch (const InternalFault& fault) {
    return fault.what();
  }
  return {};
}

Node& producerOf(Tensor x) { return *x.info().producer; }

TEST(Checker, FindsValuesThatAreReadWhereTheyAreNotComputed) {
  EXPECT_EQ(faultAfter([](TextGraph&) {}), "");
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["z"]).inputs[1] = g["p"]; }),
              HasSubstr("has not been computed"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { std::ranges::reverse(g.graph().main->nodes); }),
              HasSubstr("has not been computed"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { g.graph().main->nodes.pop_back(); }),
              HasSubstr("is never computed"));
}

TEST(Checker, FindsNodesThatWereEditedAfterTheirCheck) {
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["z"]).inputs[1] = g["k"]; }),
              HasSubstr("Add rejects"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["z"]).type = "Identity"; }),
              HasSubstr("Identity rejects"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["a"]).type = "Gelu"; }),
              HasSubstr("opset 18 has no such operator"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { g["z"].info().type.dims->at(0) = 4; }),
              HasSubstr("infers another type"));
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["a"]).isPlaceholder = true; }),
              HasSubstr("a tensor that ONNX lacks"));
}

TEST(Checker, FindsBlocksThatDoNotFitTheirNode) {
  EXPECT_THAT(faultAfter([](TextGraph& g) { producerOf(g["y"]).blocks[1]->outputs[0] = g["k"]; }),
              HasSubstr("does not give the If's outputs"));
}

}  // namespace
}  // namespace jit2onnx::test
